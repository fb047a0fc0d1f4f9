"""Conversation: comments, questions and chat."""
