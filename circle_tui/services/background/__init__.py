"""The job queue, and the learning that runs on it."""
