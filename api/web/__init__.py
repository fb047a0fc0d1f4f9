"""The web pages. Each reads through catalog queries and writes through catalog commands, and holds no rules."""
