"""Input conversion for the single-image feature functions."""

import numpy as np

from irsight.core.frame import validate_image
from irsight.imaging.normalisation import IntensityNormaliser


def convert_to_uint8(image: np.ndarray) -> np.ndarray:
    """Return a 2-D uint8 image unchanged, and any other depth after the default `IntensityNormaliser`."""
    image = validate_image(image, "image", min_side=1)
    return image if image.dtype == np.uint8 else IntensityNormaliser().apply(image)
