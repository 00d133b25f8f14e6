"""numba source of the compiled library, with one package or module per feature.

Only the compiler imports these modules. All other code calls `irsight.native.kernels`.
"""
