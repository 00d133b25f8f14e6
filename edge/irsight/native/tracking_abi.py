"""The indices and sizes that `irsight.tracking` shares with its kernels."""

# Elements of the tracker's float64 state vector.
TRACK_COUNT, ENDED_COUNT, LAST_TRACK_ID, CONFIRMED_COUNT, CLOCK = range(5)
FRAME_WIDTH, FRAME_HEIGHT, GRID_SIZE, SHIFT_X, SHIFT_Y, SIGNATURE_INDEX, IMAGE_CHANGE = range(5, 12)
IS_CUT, IS_STILL, CONTINUITY_COUNT, HOLD_OFF_S = range(12, 16)
STATE_SIZE = 16
MIN_CONTINUITY_COUNT = 5
"""Still images count as video once this many in a row have continued one another closely."""

FLAG_CUT, FLAG_STILL, FLAG_AFTER_SHUTTER, FLAG_SKIPS_FRAMES = 1, 2, 4, 8
"""What the source knows about a frame."""

PRIORITY_SKIP, PRIORITY_NORMAL, PRIORITY_OVERDUE = range(3)
"""How urgently a box needs the recogniser."""

SHAPE_SIZE = 6
"""The number of shape measurements in a track's history."""
HISTORY = 25
CLASS_VOTES = HISTORY + 1 + 4 * SHAPE_SIZE
"""The track table's first history and class columns; `kernels.tracking.table` names those before them."""

REPORT_SCORE, REPORT_CLASS, REPORT_TRACK_ID = 4, 5, 6
REPORT_SIZE = 7
"""A report row is x, y, width, height, score, class index and track id."""

MAX_GRID_SIZE = 32
SHORTLIST_SIZE = 4
THUMBNAIL_SIZE, PROFILE_SIZE = 40, 320
"""The longest side of a frame signature's thumbnail, and the longest projection profile."""
COLUMN_PROFILE, ROW_PROFILE, THUMBNAIL = range(3)
"""Rows of a frame signature: two projection profiles, then the thumbnail's first row."""
