"""What an agent is given: its setup, the session context, recall and handoffs."""
