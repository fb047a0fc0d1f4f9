"""Saving the log, and proving it whole. It trusts none of the server's code, so it imports none."""
