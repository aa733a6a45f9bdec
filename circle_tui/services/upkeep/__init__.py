"""Checking, mending, backing up and erasing."""
