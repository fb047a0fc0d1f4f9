"""The read side: each view's rows, how events update them, and its queries."""
