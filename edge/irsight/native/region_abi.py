"""The values that `irsight.rules` shares with the kernel `locate_anchors`."""

FAR_NEGATIVE, NEAR_NEGATIVE, NEAR_POSITIVE, FAR_POSITIVE = range(4)
"""A point's side of a region. Inside a polygon is positive; near is within the hysteresis margin."""
BORDER_PX = 1.5
"""A polygon edge within this distance of the frame's border counts as lying on it."""
