"""The least that a server on the MCP SDK can be: the floor for Circle's first reply."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("bare", log_level="WARNING")


@server.tool()
def echo(text: str) -> str:
    return text


server.run()
