"""Table layouts that `irsight.finders.cascade` shares with its kernels. Stored models depend on the values."""

CELL_SIZE = 4
"""The side of a cell, in pixels."""
NORMALISATION_RADIUS = 2
"""The cells around a cell that its normalisation reads."""

# Channel indices. CONTRASTS and EDGES are the first of four each.
CONTRASTS, EDGES, MAGNITUDE, MEAN, CLUTTER, PEAK, TROUGH, LEVEL = 0, 4, 8, 9, 10, 11, 12, 13
CHANNEL_COUNT = 14

MAX_LEAF = 31
"""The largest leaf value, such that eight trees sum within a byte."""

# Columns of the stage table: the index after the stage's last tree, the score that a window needs, and the most
# windows that may pass.
END_TREE, REJECTION_THRESHOLD, MAX_PASS_COUNT = range(3)

# Columns of a peak window and of a refiner prediction. Predictions have class probabilities from FIRST_CLASS.
SCORE, X, Y, WIDTH, HEIGHT = range(5)
FIRST_CLASS = 5

EXTRA_INPUT_COUNT = 3
"""The refiner's inputs after a chip's pixels: its brightness, its contrast and its size in the frame."""
