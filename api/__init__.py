"""HTTP: parses a request, calls the gate and renders the reply."""
