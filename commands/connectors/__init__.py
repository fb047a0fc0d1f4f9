"""The actions that set connectors up and use them."""
