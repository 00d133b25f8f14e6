"""The recipes of the starter models."""
