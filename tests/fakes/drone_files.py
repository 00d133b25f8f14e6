"""Writers of the files that drones and ground stations produce."""

import math
import struct

import cv2
import numpy as np
from PIL import Image
from pymavlink.dialects.v20 import ardupilotmega

_MAX_SEGMENT_PAYLOAD = 65532


def encode_segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def encode_xmp(pose, **properties):
    """Return DJI's XMP packet. A property of None is omitted."""
    properties = {
        "GpsLatitude": f"{pose.lat:+.8f}",
        "GpsLongitude": f"{pose.lon:+.8f}",
        "RelativeAltitude": f"{pose.height_m:+.3f}",
        "GimbalYawDegree": f"{pose.yaw:+.2f}",
        "GimbalPitchDegree": f"{pose.pitch:+.2f}",
        "GimbalRollDegree": f"{pose.roll:+.2f}",
        **properties,
    }
    attributes = " ".join(
        f'drone-dji:{name}="{value}"' for name, value in properties.items() if value is not None
    )
    return (
        '<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" {attributes}>'
        '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def encode_exif(focal_mm=40, zoom=1, time="2026:05:17 08:28:30", gps=None):
    """Return an EXIF payload with its prefix. `gps` holds the tags of the GPS directory."""
    exif = Image.Exif()
    exif[0x010F] = "DJI"
    exif[0x8769] = {0x9003: time, 0xA404: float(zoom), 0xA405: focal_mm}
    if gps:
        exif[0x8825] = gps
    return exif.tobytes()


def write_photo(path, counts, xmp=b"", exif=None, rendering=None):
    """Write a radiometric JPEG: 640x512 uint16 `counts` in APP3, behind a white-hot `rendering`."""
    if rendering is None:
        rendering = cv2.normalize(counts, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    segments = [encode_segment(0xE1, exif or encode_exif())]
    if xmp:
        segments.append(encode_segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + xmp))
    data = np.asarray(counts, "<u2").tobytes()
    for offset in range(0, len(data), _MAX_SEGMENT_PAYLOAD):
        segments.append(encode_segment(0xE3, data[offset : offset + _MAX_SEGMENT_PAYLOAD]))
    jpeg = cv2.imencode(".jpg", rendering)[1].tobytes()
    path.write_bytes(jpeg[:2] + b"".join(segments) + jpeg[2:])
    return path


def format_srt(bodies, interval_s=1.0):
    """Return SubRip text with one cue per body."""

    def format_time(index):
        milliseconds = round(1000 * index * interval_s)
        minutes, seconds = divmod(milliseconds // 1000, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02},{milliseconds % 1000:03}"

    return "".join(
        f"{index + 1}\n{format_time(index)} --> {format_time(index + 1)}\n{body}\n\n"
        for index, body in enumerate(bodies)
    )


def format_bracket_cue(pose):
    return (
        '<font size="28">FrameCnt: 1, DiffTime: 33ms\n2026-05-17 08:28:30.219\n'
        f"[focal_len: 40.00] [dzoom_ratio: 1.00], [latitude: {pose.lat:.6f}] [longitude: {pose.lon:.6f}] "
        f"[rel_alt: {pose.height_m:.3f} abs_alt: 560.000] "
        f"[gb_yaw: {pose.yaw:.1f} gb_pitch: {pose.pitch:.1f} gb_roll: {pose.roll:.1f}] </font>"
    )


class Autopilot:
    """Encodes MAVLink packets. Angles are in degrees."""

    def __init__(self, system_id=1, version=2):
        self._protocol, self._is_v1 = ardupilotmega.MAVLink(None, system_id, 1), version == 1

    def encode(self, name, *fields):
        return getattr(self._protocol, f"{name}_encode")(*fields).pack(
            self._protocol, force_mavlink1=self._is_v1
        )

    def encode_position(self, lat, lon, height_m=60, north_speed=0):
        millimetres = round(1000 * height_m)
        coordinate = round(lat * 1e7), round(lon * 1e7)
        return self.encode(
            "global_position_int",
            0,
            *coordinate,
            500_000 + millimetres,
            millimetres,
            100 * north_speed,
            0,
            0,
            65535,
        )

    def encode_attitude(self, yaw, pitch=0, roll=0):
        return self.encode("attitude", 0, *map(math.radians, (roll, pitch, yaw)), 0, 0, 0)


def write_tlog(path, packets):
    """Write `packets`, which are (Unix time, bytes) pairs."""
    path.write_bytes(b"".join(struct.pack(">Q", round(time * 1e6)) + packet for time, packet in packets))
    return path
