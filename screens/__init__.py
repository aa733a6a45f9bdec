"""The full-screen app. It reads and writes only through services."""
