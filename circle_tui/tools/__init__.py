"""The MCP server. It reads through services, and whatever it writes is a proposal."""
