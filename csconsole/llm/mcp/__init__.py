"""MCP servers as an agent's tools. Only `connection` imports the `mcp` package."""
