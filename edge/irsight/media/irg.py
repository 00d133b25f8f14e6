"""InfiRay `.irg` stills, read by the `infiray-irg` library."""

import struct
import warnings
from collections.abc import Iterator

import numpy as np

from irsight.core.frame import CELSIUS, Frame, validate_size
from irsight.media.formats import create_damage_error, read_whole_file

MAX_IRG_BYTES = 32_000_000
_JPEG_LENGTH = slice(22, 26)


def read_irg_frames(path: str) -> Iterator[Frame]:
    """Yield the frame, as float32 Celsius. If the visible image is truncated, then raise `InputError`."""
    import infiray_irg

    data = bytearray(read_whole_file(path, MAX_IRG_BYTES))
    try:
        header_bytes, height, width, jpeg_bytes = struct.unpack_from("<2xH4xHH10xI", data)
    except struct.error:
        raise create_damage_error(path) from None
    validate_size(width, height, path)
    is_truncated = data.startswith(b"\xca\xac") and len(data) < header_bytes + 3 * width * height + jpeg_bytes
    data[_JPEG_LENGTH] = bytes(
        4
    )  # The visible image is not needed, so the library is told that there is none.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            celsius = infiray_irg.load(bytes(data))[1]
    except Exception:  # The library passes on whatever struct, NumPy and Pillow raise.
        raise create_damage_error(path) from None
    yield Frame(celsius.astype(np.float32), radiometry=CELSIUS, is_sensor_data=True)
    if is_truncated:
        raise create_damage_error(path, 1)
