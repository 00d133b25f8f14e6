"""Kernels of `irsight.tracking`."""
