"""`crewlog demo`: a throwaway server, and a story told on it."""
