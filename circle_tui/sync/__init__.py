"""The Hub client: one cycle of pull, repair and push, and the worker that repeats it."""
