"""The command line's client commands."""
