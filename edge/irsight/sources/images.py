"""Image files at their full bit depth."""

import os
import struct
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import Frame, validate_image
from irsight.imaging.dead_pixels import fill_invalid
from irsight.media.colour import IntensityConverter
from irsight.media.dji import read_dji_jpeg
from irsight.media.flir.block import read_flir_jpeg
from irsight.media.flir.sequence import read_sequence_frames
from irsight.media.formats import create_damage_error, detect_image_format, read_file_head, read_whole_file
from irsight.media.jpeg import APP1, APP4, EXIF_PREFIX, find_payloads, iterate_segments, read_jpeg_size
from irsight.media.npy import read_npy_images
from irsight.media.opencv import decode_validated_image
from irsight.media.pnm import read_pnm_images

MAX_IMAGE_BYTES = 1_000_000_000
"""For the formats that are read into memory whole: all but TIFF and `.npy`."""


def read_image(path: str | os.PathLike[str], *, allow_colour: bool = False) -> np.ndarray:
    """Return a file's image, or the first of a stack, as a (height, width) uint8, uint16 or float32 array.

    Non-finite pixels are replaced. False colour is mapped to intensity, or with `allow_colour` to brightness.
    """
    with closing(read_image_frames(path, allow_colour=allow_colour)) as images:
        return fill_invalid(next(images))


def read_image_frames(
    path: str | os.PathLike[str], *, allow_colour: bool = False
) -> Generator[np.ndarray, None, None]:
    """Yield every (height, width) image of a file: one, or the pages of a TIFF, `.npy` or PGM stack."""
    return (frame.image for frame in read_still_frames(os.fspath(path), IntensityConverter(allow_colour)))


def read_still_frames(path: str, converter: IntensityConverter) -> Iterator[Frame]:
    """Yield every image of a file as a frame, with any time and calibration that the file stores."""
    is_empty = True
    for frame in _decode_frames(path):
        if not frame.image.size:
            break
        is_empty = False
        image = validate_image(converter.convert(frame.image, path), path, min_side=1)
        yield frame if image is frame.image else replace(frame, image=image)
    if is_empty:
        raise InputError(f"{path}: the file holds no image; export it again")


def _decode_frames(path: str) -> Iterator[Frame]:
    image_format = detect_image_format(read_file_head(path))
    if image_format is None:
        raise InputError(
            f"{path}: not a PNG, JPEG, TIFF, PGM, BMP, WebP or .npy image; "
            "convert it, or for raw frames give `format` and `size`"
        )
    if image_format == "tiff":
        from irsight.media.tiff import read_tiff_images

        return map(Frame, read_tiff_images(path))
    if image_format == "npy":
        return map(Frame, read_npy_images(path))
    if image_format == "fff":
        return read_sequence_frames(path)
    data = read_whole_file(path, MAX_IMAGE_BYTES)
    if image_format == "pnm":
        return map(Frame, read_pnm_images(data, path))
    if image_format == "jpeg":
        return _decode_jpeg(data, path)
    return iter([Frame(decode_validated_image(image_format, data, path))])


def _decode_jpeg(data: bytes, path: str) -> Iterator[Frame]:
    """Prefer the counts of a radiometric JPEG to its compressed image, which is only a rendering."""
    has_metadata = any(APP1 <= marker <= APP4 for marker, _, _ in iterate_segments(data))
    frame = (read_flir_jpeg(data, path) or read_dji_jpeg(data, path)) if has_metadata else None
    if frame is None:
        # DJI names the palette in the EXIF image description.
        is_black_hot = has_metadata and any(
            b"BlackHot\0" in exif for exif in find_payloads(data, APP1, EXIF_PREFIX)
        )
        yield Frame(decode_validated_image("jpeg", data, path), is_tagged_black_hot=is_black_hot)
        return
    yield frame
    try:
        read_jpeg_size(data)
    except struct.error:
        raise create_damage_error(path, 1) from None
