"""The limit on the frames that outputs retain in memory."""

from irsight.core.frame import Frame

_MAX_BYTES = 16_000_000
_MAX_FRAMES = 128


def get_frame_capacity(frame: Frame) -> int:
    """Return how many frames like `frame` one queue or pre-roll buffer may hold."""
    return min(max(2, _MAX_BYTES // frame.image.nbytes), _MAX_FRAMES)
