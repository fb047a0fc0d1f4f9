"""The log in Postgres, and the writer that appends to it."""
