"""Readers of the label formats: `read_FORMAT(root, files, split, validator)` returns frames or None."""
