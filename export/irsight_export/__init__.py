"""The workstation side of irsight: data sets, training, evaluation, the compiler and bundles."""
