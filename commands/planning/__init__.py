"""Planning: edits, subtasks, plans, labels and milestones."""
