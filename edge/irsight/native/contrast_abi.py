"""Table layouts and scratch sizes that `irsight.finders.contrast_search` shares with the contrast kernels."""

BLOCK_SIZE = 8
"""The side of the blocks in which the blob response is summed, in pixels."""
SMOOTHED_ROW_COUNT = 8
"""The length of the ring buffer of smoothed rows. Its array has one more row, for scratch."""
VISITED_SIZE = 128
"""The side of the toroidal map of visited pixels, which limits the length of a region."""
QUEUE_LENGTH = 1300
"""The flood fill's capacity, above the largest region that it accepts."""

# Columns of the seed table. The rank is the response over its mean in the nine surrounding blocks.
SEED_LEVEL, SEED_Y, SEED_X, SEED_RANK = range(4)
SEED_COLUMNS = 4

# Columns of the region table. The box and AREA are in pixels of LEVEL until the region is scored.
LEFT, TOP, RIGHT, BOTTOM, LEVEL, THRESHOLD, AREA, ORIGIN_LEVEL, ORIGIN_RANK = range(9)
# Measurements in grey levels, except OPEN_FRACTION: the fraction of the contour on the frame's border.
PEAK, CONTRAST, EDGE_STEP, OPEN_FRACTION, ROUGHNESS, DEVIATION = range(9, 15)
# SCORE is the point-target score until merging replaces it with the higher of the two.
SCORE, EXTENDED_SCORE = range(15, 17)
REGION_COLUMNS = 17

# Columns of the tile table: the tile's first row in the region table, its row count, and the number of seeds
# that its capacity or its quota excluded.
FIRST_REGION, REGION_COUNT, OMITTED_COUNT = range(3)
TILE_COLUMNS = 3
