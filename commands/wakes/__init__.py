"""Waking agents, and the runs that follow."""
