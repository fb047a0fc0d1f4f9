"""What runs beside an agent, on its user's machine. It loads no server package."""
