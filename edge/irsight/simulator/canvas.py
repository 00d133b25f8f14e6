"""Alpha blending of patches onto a frame, with the visibility of each."""

from dataclasses import dataclass

import cv2
import numpy as np

from irsight.simulator.sprite import Patch

_PADDING_PX = 4
_OPAQUE_ALPHA = 0.35


@dataclass(frozen=True, slots=True)
class Optics:
    """The camera's blur, and the edge enhancement of its image processor."""

    blur_sigma_px: float
    sharpening: float = 0.0


@dataclass(frozen=True, slots=True)
class DrawnObject:
    """The result of `Canvas.draw_patch`."""

    box: tuple[int, int, int, int]
    """x, y, width and height of the part that is inside the frame and not masked."""
    full_area: int
    """Pixel count without clipping or occlusion."""
    contrast: float
    """Root-mean-square change of its pixels."""
    index: int
    """Its value in `Canvas.object_indices`."""


class Canvas:
    """A float32 copy of `image`, and for each pixel the index of the object that covers it (0 for none)."""

    def __init__(self, image: np.ndarray, optics: Optics) -> None:
        self.image = image.astype(np.float32)
        self.object_indices = np.zeros(image.shape, np.int16)
        self._optics, self._object_count = optics, 0

    def draw_patch(
        self, patch: Patch, x: float, y: float, mask: np.ndarray | None = None
    ) -> DrawnObject | None:
        """Blend `patch` with its origin at (x, y), through `mask`. Return None if none of it is visible."""
        layers = np.dstack([patch.intensity, patch.alpha])
        full_area = np.count_nonzero(patch.alpha > _OPAQUE_ALPHA)
        if mask is not None:
            layers *= mask[..., None]
        layers = cv2.copyMakeBorder(
            layers, _PADDING_PX, _PADDING_PX, _PADDING_PX, _PADDING_PX, cv2.BORDER_CONSTANT
        )
        left, top = round(x - patch.origin[0]) - _PADDING_PX, round(y - patch.origin[1]) - _PADDING_PX
        x0, y0 = max(left, 0), max(top, 0)
        x1, y1 = (
            min(left + layers.shape[1], self.image.shape[1]),
            min(top + layers.shape[0], self.image.shape[0]),
        )
        if x1 <= x0 or y1 <= y0:
            return None
        crop = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
        opaque = layers[crop][..., 1] > _OPAQUE_ALPHA
        if not opaque.any():
            return None
        blurred = cv2.GaussianBlur(layers, (7, 7), self._optics.blur_sigma_px)[crop]
        region = self.image[y0:y1, x0:x1]
        change = blurred[..., 0] - region * blurred[..., 1]
        if self._optics.sharpening:
            # Against a flat background, or the scenery behind the object would show through it.
            signal = blurred[..., 0] - region.mean() * blurred[..., 1]
            change += self._optics.sharpening * (signal - cv2.GaussianBlur(signal, (7, 7), 1.6))
        region += change
        self._object_count += 1
        self.object_indices[y0:y1, x0:x1][opaque] = self._object_count
        box_x, box_y, width, height = cv2.boundingRect(opaque.view(np.uint8))
        contrast = float(np.sqrt(np.square(change[opaque]).mean()))
        return DrawnObject(
            (x0 + box_x, y0 + box_y, width, height), int(full_area), contrast, self._object_count
        )

    def compute_visible_fraction(self, drawn: DrawnObject) -> float:
        """Return the fraction of an object that is inside the frame, unmasked and not drawn over."""
        x, y, width, height = drawn.box
        pixel_count = np.count_nonzero(self.object_indices[y : y + height, x : x + width] == drawn.index)
        return int(pixel_count) / max(drawn.full_area, 1)
