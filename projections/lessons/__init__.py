"""Lessons, playbooks and private notes."""
