"""Utilities shared by the training packages."""
