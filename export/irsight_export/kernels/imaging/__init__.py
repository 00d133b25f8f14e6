"""Kernels of `irsight.imaging`."""
