"""The server's wiring and its embedded Postgres."""
