"""The catalog as MCP tools."""
