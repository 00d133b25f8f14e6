"""Kernels of the CNN finder: integer convolution, box decoding and non-maximum suppression."""
