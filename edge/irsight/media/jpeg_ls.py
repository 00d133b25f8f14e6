"""JPEG-LS, decoded by the FFmpeg inside OpenCV."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import numpy as np

from irsight.media.jpeg import read_jpeg_size
from irsight.media.opencv import import_cv2

JPEG_LS_SIGNATURE = b"\xff\xd8\xff\xf7"
_THREAD_COUNT = 4
_IMAGE_SEQUENCE_FPS = 25


def decode_jpeg_ls_images(images: Sequence[bytes]) -> Iterator[np.ndarray | None]:
    """Yield the (height, width) pixels of each complete grey JPEG-LS file, or None if it is corrupt."""
    # OpenCV scales every frame of a capture to the size of the first.
    for (width, height), group in groupby(images, read_jpeg_size):
        for image in _decode_sequence(list(group)):
            yield image if image is not None and image.shape == (height, width) else None


def _decode_sequence(images: list[bytes]) -> Iterator[np.ndarray | None]:
    """FFmpeg reads numbered files as a video, in which each frame's timestamp identifies its file."""
    import tempfile  # Only here, to keep start-up short.

    cv2 = import_cv2()
    parameters = [cv2.CAP_PROP_CONVERT_RGB, 0, cv2.CAP_PROP_N_THREADS, _THREAD_COUNT]
    with tempfile.TemporaryDirectory(prefix="irsight-") as directory:
        for index, data in enumerate(images):
            Path(directory, f"{index}.jls").write_bytes(data)
        capture, next_index = cv2.VideoCapture(f"{directory}/%d.jls", cv2.CAP_FFMPEG, parameters), 0
        try:
            for _ in images:
                with suppress(cv2.error):
                    if (image := capture.read()[1]) is not None:
                        index = round(capture.get(cv2.CAP_PROP_POS_MSEC) * _IMAGE_SEQUENCE_FPS / 1000)
                        if next_index <= index < len(images):
                            yield from [None] * (index - next_index)
                            yield image
                            next_index = index + 1
        finally:
            capture.release()
    yield from [None] * (len(images) - next_index)
