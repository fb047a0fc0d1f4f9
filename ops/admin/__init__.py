"""Commands that reach the database directly."""
