"""Sessions with agents, alone or in a group."""
