"""Builders of the files that thermal cameras write, from their documented layouts."""

import gzip
import shutil
import struct
import subprocess

import cv2
import numpy as np
import pytest

requires_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg to encode the input")

FLIR_UTC = 1_600_000_000
FLIR_COUNTS_TO_CELSIUS = {17220: 18.60, 20817: 38.27}
"""For the default calibration of `create_fff_block`, which is an SC660's, as flirpy computes it."""


def render_scene(height=96, width=128, seed=0):
    """Return a white-hot uint8 scene: a cold sky, textured warm ground, and two hot spots."""
    random = np.random.default_rng(seed)
    texture = cv2.GaussianBlur(random.normal(0, 60, (height, width)), (0, 0), 1.5)
    rows, columns = np.mgrid[:height, :width]
    scene = np.where(rows > 0.75 * height, 170 + 2 * texture, 20 + 40 * rows / height)
    for x, y in ((0.3, 0.3), (0.7, 0.5)):
        scene += 200 * np.exp(-((columns - x * width) ** 2 + (rows - y * height) ** 2) / 6)
    return scene.clip(0, 255).astype(np.uint8)


def encode_image(suffix, image, *parameters):
    return cv2.imencode(suffix, image, parameters)[1].tobytes()


def write_file(directory, name, data):
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    (directory / name).write_bytes(data)
    return directory / name


def write_video(path, frames, options, fps=10):
    """Encode (n, height, width) grey or (n, height, width, 3) BGR frames with ffmpeg's output `options`."""
    pixel_format = "bgr24" if frames.ndim == 4 else {1: "gray", 2: "gray16le"}[frames.itemsize]
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    command = (
        f"ffmpeg -v error -y -f rawvideo -pix_fmt {pixel_format} -s {size} -r {fps} -i - -threads 1 {options}"
    )
    subprocess.run([*command.split(), path], input=frames.tobytes(), check=True)
    return path


def encode_jpeg_ls(directory, counts):
    return write_video(directory / "frame.jls", counts[None], "-c:v jpegls -f image2 -update 1").read_bytes()


def insert_jpeg_segments(jpeg, marker, content, create_prefix=lambda index: b"", segment_bytes=60000):
    """Return `jpeg` with `content` split across segments of type `marker`."""
    parts = [content[start : start + segment_bytes] for start in range(0, len(content), segment_bytes)]
    payloads = [create_prefix(index) + part for index, part in enumerate(parts)]
    segments = [struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload for payload in payloads]
    return jpeg[:2] + b"".join(segments) + jpeg[2:]


def create_fff_block(
    counts,
    pixels=None,
    *,
    seconds=0.0,
    order="<",
    header_order="<",
    emissivity=0.95,
    humidity=0.5,
    planck_r1=21106.77,
):
    """Return one block. `pixels` is a PNG or JPEG-LS encoding of `counts`, to store in their place."""
    camera = bytearray(0x500)
    struct.pack_into(order + "H", camera, 0, 2)
    struct.pack_into(order + "8f", camera, 0x20, emissivity, 1, 293.15, 293.15, 293.15, 1, 0, humidity)
    struct.pack_into(order + "3f", camera, 0x58, planck_r1, 1501, 1)
    struct.pack_into(order + "5f", camera, 0x70, 0.006569, 0.01262, -0.002276, -0.00667, 1.9)
    struct.pack_into(order + "if", camera, 0x308, -7340, 0.012545258)
    struct.pack_into(order + "II", camera, 0x384, *divmod(1000 * FLIR_UTC + round(1000 * seconds), 1000))
    struct.pack_into(order + "H", camera, 0x464, 25)
    image = struct.pack(order + "HHH26x", 2, *counts.shape[::-1]) + (
        pixels or counts.astype(order + "u2").tobytes()
    )
    header = b"FFF\0" + bytes(16) + struct.pack(header_order + "III32x", 100, 64, 3)
    entry = struct.Struct(header_order + "HH8xII12x")
    directory = entry.pack(0x20, 1, 160, len(camera)) + bytes(32)
    directory += entry.pack(1, 4 if pixels else 2, 160 + len(camera), len(image))
    return header + directory + camera + image


def create_flir_jpeg(block):
    rendering = encode_image(".jpg", np.zeros((48, 64, 3), np.uint8))
    return insert_jpeg_segments(rendering, 0xE1, block, lambda index: b"FLIR\0\1%c\0" % index, 1000)


def create_dji_jpeg(counts, rendering, marker=0xE3):
    jpeg = insert_jpeg_segments(encode_image(".jpg", rendering), 0xE3 + 0xE4 - marker, bytes(32768))
    jpeg = insert_jpeg_segments(jpeg, marker, counts.astype("<u2").tobytes())
    return insert_jpeg_segments(jpeg, 0xE1, b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0DJI\0")


def create_irg(celsius, jpeg_bytes=100):
    """Return an InfiRay C201 file, which stores sixteenths of a kelvin."""
    header = bytearray(128)
    struct.pack_into("<2sHIHH10xI", header, 0, b"\xca\xac", 128, celsius.size, *celsius.shape, jpeg_bytes)
    header[-2:] = b"\xac\xca"
    return (
        header
        + bytes(celsius.size)
        + np.rint((celsius + 273.15) * 16).astype("<u2").tobytes()
        + bytes(jpeg_bytes)
    )


def _encode_cptv_section(section_type, fields):
    encoded = [bytes([len(value)]) + name.encode() + value for name, value in fields.items()]
    return section_type + bytes([len(encoded)]) + b"".join(encoded)


def create_cptv(frames, uptimes_ms, ffc_times_ms, has_background=False):
    """Return a version 2 file of uint16 (n, height, width) frames. Pixels are 16-bit differences in snake order."""
    pack_uint32 = struct.Struct("<I").pack
    header = {"T": struct.pack("<Q", FLIR_UTC * 10**6), "C": b"\1", "Z": b"\x09"}
    header |= {"X": pack_uint32(frames.shape[2]), "Y": pack_uint32(frames.shape[1])}
    data, previous = b"CPTV\2" + _encode_cptv_section(b"H", header), 0
    for index, frame in enumerate(frames.astype(int)):
        frame[1::2] = frame[1::2, ::-1].copy()
        change, previous = frame.ravel() - previous, frame.ravel()
        pixels = struct.pack("<i", change[0]) + np.diff(change).astype(">i2").tobytes()
        fields = {"w": b"\x10", "f": pack_uint32(len(pixels)), "g": bytes([has_background and not index])}
        fields |= {"t": pack_uint32(uptimes_ms[index]), "c": pack_uint32(ffc_times_ms[index])}
        data += _encode_cptv_section(b"F", fields) + pixels
    return gzip.compress(data, mtime=0)


def read_until_error(frames):
    """Return the frames that a source yields, and the `InputError` message that must end it."""
    from irsight import InputError

    delivered = []
    with pytest.raises(InputError) as error:
        delivered.extend(frames)
    return delivered, str(error.value)
