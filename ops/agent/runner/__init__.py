"""`crewlog runner`: wait for wakes, and launch a command for each."""
