"""Importing a backlog, and exporting one."""
