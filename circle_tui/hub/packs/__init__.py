"""Published packs, who they are assigned to, and the runs that the Hub accepts."""
