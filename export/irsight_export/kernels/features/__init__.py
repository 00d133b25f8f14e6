"""Kernels of `irsight.features`."""
