"""Starting an agent's program and ending it. Nothing here knows of wakes."""
