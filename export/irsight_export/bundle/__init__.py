"""Bundles: one directory with everything that a board without a network or a compiler needs."""
