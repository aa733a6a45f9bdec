"""What the members of a Hub share, and the MCP tools through which they do it."""
