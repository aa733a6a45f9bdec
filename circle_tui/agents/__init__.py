"""Agent programs over the Agent Client Protocol, and the rules of a discussion."""
