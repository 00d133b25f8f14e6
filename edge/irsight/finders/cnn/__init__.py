"""The CNN finder: a quantised centre-point detector that runs on the integer convolution kernels."""

from irsight.finders.cnn.decoding import BoxDecoding
from irsight.finders.cnn.finder import CnnFinder
from irsight.finders.cnn.network import Addition, Convolution, Network

__all__ = ["Addition", "BoxDecoding", "CnnFinder", "Convolution", "Network"]
