"""TIFF and BigTIFF stacks, one page at a time.

tifffile parses the file and reads uncompressed grey pages. OpenCV decodes the others, for which tifffile
would need the large imagecodecs package.
"""

import logging
import mmap
import struct
from collections.abc import Iterator
from itertools import count

import numpy as np
import tifffile

from irsight.core.errors import InputError
from irsight.core.frame import validate_size
from irsight.media.formats import create_damage_error
from irsight.media.opencv import decode_image

_MAX_SAMPLES_PER_PIXEL = 4
_MAX_OPENCV_BYTES = 1 << 31
_UNCOMPRESSED = _BLACK_IS_ZERO = _TOP_LEFT = 1
_SEPARATE_PLANES = 2

# tifffile logs every vendor tag that it cannot parse. Damage that matters is raised below.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def read_tiff_images(path: str) -> Iterator[np.ndarray]:
    """Yield each full-size page as (height, width) grey or (height, width, 3) BGR."""
    image_count = 0
    try:
        with open(path, "rb") as file, tifffile.TiffFile(file) as tiff:
            for page in _iterate_pages(tiff):
                for image in () if page.is_reduced else _read_page(tiff, page, path):
                    yield image
                    image_count += 1
    except InputError:
        raise
    except Exception:  # tifffile raises many types of exception for a corrupt file.
        raise create_damage_error(path, image_count) from None


def _iterate_pages(tiff: tifffile.TiffFile) -> Iterator[tifffile.TiffPage]:
    """Follow the page chain. `TiffFile.pages` would end silently at a link into a truncated file."""
    layout, file = tiff.tiff, tiff.filehandle
    link_offset, visited = layout.offsetsize, set()
    for index in count():
        file.seek(link_offset)
        (offset,) = struct.unpack(layout.offsetformat, file.read(layout.offsetsize))
        if not offset or offset in visited:
            return
        visited.add(offset)
        file.seek(offset)
        (tag_count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
        link_offset = offset + layout.tagnosize + tag_count * layout.tagsize
        file.seek(offset)
        yield tifffile.TiffPage(tiff, index)


def _read_page(tiff: tifffile.TiffFile, page: tifffile.TiffPage, path: str) -> Iterator[np.ndarray]:
    validate_size(page.imagewidth, page.imagelength, path)
    file = tiff.filehandle
    data_end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False)))
    if data_end > file.size or page.samplesperpixel > _MAX_SAMPLES_PER_PIXEL or page.imagedepth != 1:
        raise ValueError("invalid page")
    is_planar = page.planarconfig == _SEPARATE_PLANES and page.samplesperpixel > 1 and page.bitspersample > 8
    is_grey = page.photometric == _BLACK_IS_ZERO and page.samplesperpixel == 1
    is_upright = page.tags.valueof("Orientation", _TOP_LEFT) == _TOP_LEFT
    is_plain = page.compression == _UNCOMPRESSED and page.bitspersample in (8, 16, 32, 64)
    if is_planar:
        # tifffile saves a stack of 3 or 4 frames as colour planes, so unequal planes are frames.
        planes = page.asarray(maxworkers=1)
        yield from planes[:1] if len(planes) > 2 and (planes[:3] == planes[0]).all() else planes
    elif is_plain and is_grey and is_upright:
        image = page.asarray(maxworkers=1).reshape(page.imagelength, page.imagewidth)
        yield image
        # ImageJ writes a large stack as one page, with the other images directly after the first.
        if page.index == 0 and page.is_imagej and not tiff.pages.is_multipage:
            for index in range((tiff.imagej_metadata or {}).get("images", 1) - 1):
                file.seek(data_end + index * image.nbytes)
                yield file.read_array(tiff.byteorder + image.dtype.char, image.size).reshape(image.shape)
    else:
        yield _decode_with_opencv(tiff, page, path)


def _decode_with_opencv(tiff: tifffile.TiffFile, page: tifffile.TiffPage, path: str) -> np.ndarray:
    if tiff.filehandle.size >= _MAX_OPENCV_BYTES:
        raise InputError(f"{path}: a compressed TIFF must be under 2 GB; save it as uncompressed grey pages")
    # OpenCV reaches page n only through the n before it, so the header of a private mapping is pointed at it.
    with open(path, "rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    struct.pack_into(tiff.tiff.offsetformat, data, tiff.tiff.offsetsize, page.offset)
    return decode_image(data, path)
