"""DJI radiometric JPEGs, whose compressed image is only a rendering of the counts in the APP segments."""

import numpy as np

from irsight.core.frame import Frame
from irsight.media import jpeg
from irsight.media.formats import create_damage_error

_SHAPES = {2 * height * width: (height, width) for width, height in ((320, 256), (640, 512), (1280, 1024))}
"""By byte count, as the counts have no header and the rendering may be enlarged."""
_MAX_TABLE_BYTES = 65536
"""The segments that do not hold counts hold calibration tables, up to this size."""


def read_dji_jpeg(data: bytes, name: str) -> Frame | None:
    """Return the frame of uint16 counts, or None for any other JPEG. The temperature scale is undocumented."""
    # The XT S uses APP4, and other models APP3.
    payloads = [b"".join(jpeg.find_payloads(data, marker)) for marker in (jpeg.APP3, jpeg.APP4)]
    for payload in payloads:
        if shape := _SHAPES.get(len(payload)):
            return Frame(np.frombuffer(payload, "<u2").reshape(shape).copy(), is_sensor_data=True)
    if len(payloads[0]) > _MAX_TABLE_BYTES and any(
        b"DJI" in exif for exif in jpeg.find_payloads(data, jpeg.APP1, jpeg.EXIF_PREFIX)
    ):
        raise create_damage_error(name)
    return None
