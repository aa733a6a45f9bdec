"""Reading, searching and changing notes, entries and memory."""
