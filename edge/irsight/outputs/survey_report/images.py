"""The encoded images of a target's best sighting."""

from dataclasses import dataclass

import cv2
import numpy as np

from irsight.core.boxes import Box
from irsight.core.frame import Frame
from irsight.outputs.tone_mapping import ToneMapper

_CROP_SIZE_PX = 128
_MIN_CROP_SOURCE_PX = 32
_CROP_CONTEXT = 2.0
_MAX_FRAME_WIDTH_PX = 640
_CROP_QUALITY, _FRAME_QUALITY = 85, 65


@dataclass(slots=True)
class TargetImages:
    """JPEG images of one sighting."""

    crop: bytes
    frame: bytes | None
    """Shared by the targets of one frame. None once it has been evicted."""
    relative_box: tuple[float, ...]
    """x, y, width and height as fractions of the frame."""
    score: float


def encode_frame(frame: Frame) -> bytes:
    """Return the frame as a JPEG of at most 640 pixels in width."""
    image = ToneMapper().apply(frame)
    if (scale := _MAX_FRAME_WIDTH_PX / image.shape[1]) < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return _encode_jpeg(image, _FRAME_QUALITY)


def encode_crop(frame: Frame, box: Box) -> bytes:
    """Return a square around `box` as a JPEG, stretched to its own range so that a hot target keeps detail."""
    x, y, width, height = box
    frame_height, frame_width = frame.image.shape
    size = round(min(max(_CROP_CONTEXT * max(width, height), _MIN_CROP_SOURCE_PX), frame_height, frame_width))
    left = min(max(round(x + (width - size) / 2), 0), frame_width - size)
    top = min(max(round(y + (height - size) / 2), 0), frame_height - size)
    crop = frame.image[top : top + size, left : left + size].astype(np.float32)
    is_finite = np.isfinite(crop)
    crop[~is_finite] = crop.min(where=is_finite, initial=np.inf) if is_finite.any() else 0
    enlarged = cv2.resize(crop, (_CROP_SIZE_PX, _CROP_SIZE_PX), interpolation=cv2.INTER_CUBIC)
    return _encode_jpeg(
        cv2.normalize(enlarged, enlarged, 0, 255, cv2.NORM_MINMAX).astype(np.uint8), _CROP_QUALITY
    )


def _encode_jpeg(image: np.ndarray, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()
