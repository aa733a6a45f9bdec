"""The Hub: a sync v1 server with a personal space for each account."""
