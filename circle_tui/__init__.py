"""Circle: checked, synced knowledge and memory for coding agents."""
