"""Bringing a backlog from another tracker, and taking one out."""
