"""Whether a photo's digital zoom applies to its thermal frame, or only to the visible rendering."""

from pathlib import Path

import cv2
import numpy as np

_THUMBNAIL_SIZE = (80, 64)


def is_zoomed(image: np.ndarray, path: Path, zoom: float) -> bool:
    """Return whether `image` has the digital `zoom` of the JPEG at `path`, or covers the whole sensor.

    Gradient magnitudes are compared, so that the JPEG's palette does not matter.
    """
    rendering = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_4)
    if rendering is None:
        return False
    height, width = image.shape
    top, left = (int((side - 2) * (1 - 1 / zoom) / 2) for side in (height, width))
    edges = _compute_edges(rendering)
    centre = image[top : height - top, left : width - left]
    return float(edges @ _compute_edges(image)) > float(edges @ _compute_edges(centre))


def _compute_edges(image: np.ndarray) -> np.ndarray:
    """Return a thumbnail's gradient magnitudes as a zero-mean unit vector."""
    thumbnail = cv2.resize(image.astype(np.float32), _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
    edges = np.hypot(*np.gradient(thumbnail)).ravel()
    edges -= edges.mean()
    return edges / max(float(np.linalg.norm(edges)), 1e-6)
