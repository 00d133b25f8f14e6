"""Table layouts that `irsight.finders.cnn` shares with the convolution kernels."""

MAX_ACTIVATION = 127
STEP_BYTES = 4
"""One dot-product step multiplies this many consecutive input bytes by their weights."""
WIDE_BLOCK, NARROW_BLOCK = 16, 8
"""Output channels are computed in blocks of these widths."""
PARAMETER_BYTES = 8
"""Per channel, a packed block starts with an int32 bias and a float32 multiplier. Its weights follow."""
TILE_ASPECT = 5
"""A tile's width over its height. The coarsest tensor then fills a register tile of five pixels."""

# The operation that produces a tensor. OUTPUT is a convolution without activation, stored as float32.
INPUT, CONVOLUTION, ADDITION, OUTPUT = range(4)

# Columns of the tensor table. ORIGIN and ROW_PITCH locate pixel rows in the arena, in bytes. TILE_HEIGHT and
# WIDTH are in this tensor's pixels. FIRST_BLOCK and END_BLOCK delimit its rows in the block table.
OPERATION, SOURCE, ADDEND, KERNEL_SIZE, STRIDE, PADDING, CHANNELS, TILE_HEIGHT = range(8)
FIRST_BLOCK, END_BLOCK, WIDTH, ORIGIN, ROW_PITCH = range(8, 13)
TENSOR_COLUMNS = 13

# Columns of the block table. PACKED_OFFSET is in bytes; the last two locate rows of the segment table.
FIRST_CHANNEL, BLOCK_WIDTH, PACKED_OFFSET, FIRST_SEGMENT, SEGMENT_COUNT = range(5)

# Columns of the segment table. A segment is a run of steps in one kernel row of the tensor SEGMENT_SOURCE.
# START and END are byte offsets from the start of that row when planned, and from the first row when run.
# WIDEN is 1 if the 16-bit accumulators must be added to the 32-bit sums before the next segment.
START, END, WIDEN, KERNEL_ROW, SEGMENT_SOURCE = range(5)
SEGMENT_COLUMNS = 5
