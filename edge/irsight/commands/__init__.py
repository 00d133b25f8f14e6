"""The commands that work on a board, one module each."""
