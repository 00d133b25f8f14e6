"""Chip and scene classifiers."""
