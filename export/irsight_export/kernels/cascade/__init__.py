"""Kernels of `irsight.finders.cascade`."""
