"""The task life cycle."""
