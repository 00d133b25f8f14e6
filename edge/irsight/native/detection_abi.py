"""Table layouts that the box decoding and non-maximum suppression kernels share with their callers."""

# Columns of a detection row. Non-maximum suppression reads these, and copies any that follow.
X, Y, WIDTH, HEIGHT, SCORE, LABEL = range(6)
DETECTION_COLUMNS = 6
# Decoding appends the log-odds of SCORE, and the class probabilities.
LOG_ODDS, FIRST_CLASS = 6, 7

# Elements of the decoding parameters. The first six are in the pixels of a pyramid level, and SCALE_X and
# SCALE_Y convert those to frame pixels.
CELL_SIZE, OFFSET_SCALE, SIZE_SCALE, MIN_SIDE, MAX_SIDE, MIN_LOGIT = range(6)
SCALE_X, SCALE_Y, FRAME_WIDTH, FRAME_HEIGHT = range(6, 10)

# Elements of a window, in output pixels: its origin in its level, then the part of it to decode.
ORIGIN_Y, ORIGIN_X, TOP, BOTTOM, LEFT, RIGHT = range(6)

WEAK_LOGIT, MAX_WEAK_CELLS, THRESHOLD_STEP = -2.0, 384, 0.125
"""The logit threshold rises in steps, up to WEAK_LOGIT, while more than MAX_WEAK_CELLS cells pass it."""
MAX_LOG_SIZE = 4.0
MIN_BOX_SIDE = 0.5
"""In frame pixels, after clipping to the frame."""
