"""All that needs a Hub: signing in, sync and the team."""
