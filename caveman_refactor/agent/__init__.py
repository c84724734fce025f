"""Tools with which a model finds its own way: for our agent in loop.py, and for others in mcp_server.py."""
