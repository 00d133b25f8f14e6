"""Image files as cameras and tools save them, and invalid ones."""

import os
import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile

import irsight
from irsight import InputError
from irsight.sources.images import read_image
from tests.support.camera_files import encode_image, read_until_error, write_file

Y, X = np.mgrid[:40, :56]
COUNTS = (20000 + 37 * X + 11 * Y + np.random.default_rng(0).integers(0, 9, X.shape)).astype(np.uint16)
GREY = (COUNTS % 251).astype(np.uint8)
FLOATS = (COUNTS / 100 - 273.15).astype(np.float32)


def is_identical(image, expected):
    return image.dtype == expected.dtype and np.array_equal(image, expected)


TEXT = " ".join(map(str, COUNTS.ravel()))
VALID_FILES = {
    "16-bit.png": (encode_image(".png", COUNTS), COUNTS),
    "UPPER.PNG": (encode_image(".png", GREY), GREY),
    "热像 ü.tif": (encode_image(".tif", COUNTS), COUNTS),
    os.fsdecode(b"latin-\xe9.png"): (encode_image(".png", GREY), GREY),
    "plain.tiff": (encode_image(".tif", COUNTS, cv2.IMWRITE_TIFF_COMPRESSION, 1), COUNTS),
    "float.tiff": (encode_image(".tif", FLOATS), FLOATS),
    "double.tiff": (encode_image(".tif", FLOATS.astype(np.float64)), FLOATS),
    "signed.tiff": (encode_image(".tif", -COUNTS.astype(np.int16)), -COUNTS.astype(np.float32)),
    "really-png.tiff": (encode_image(".png", COUNTS), COUNTS),
    "no-suffix": (encode_image(".png", COUNTS), COUNTS),
    "rgb.png": (encode_image(".png", np.dstack([GREY] * 3)), GREY),
    "rgba.png": (encode_image(".png", np.dstack([GREY] * 3 + [GREY * 0 + 255])), GREY),
    "rgb-16.png": (encode_image(".png", np.dstack([COUNTS] * 3)), COUNTS),
    "rgba-16.tif": (encode_image(".tif", np.dstack([COUNTS] * 3 + [COUNTS * 0 + 65535])), COUNTS),
    "grey.bmp": (encode_image(".bmp", GREY), GREY),
    "grey.webp": (encode_image(".webp", GREY, cv2.IMWRITE_WEBP_QUALITY, 101), GREY),
    "binary.pgm": (encode_image(".pgm", COUNTS), COUNTS),
    "odd-maximum.pgm": (f"P2\n56 40\n22511\n{TEXT}\n".encode(), COUNTS),
    "notepad.pgm": (f"\ufeffP2 \r\n# Lepton\r\n56 40\r\n255\r\n{TEXT} \r\n\r\n".encode(), COUNTS),
}


@pytest.mark.parametrize("name", VALID_FILES, ids=ascii)
def test_values_and_depth_are_kept(tmp_path, name):
    data, expected = VALID_FILES[name]
    path = write_file(tmp_path, name, data)
    (frame,) = irsight.open(path)
    assert is_identical(frame.image, expected) and is_identical(read_image(path), expected)
    assert frame.still and frame.source == str(path) and frame.radiometry is None


@pytest.mark.parametrize("name", [*(name for name in VALID_FILES if name.isascii()), "grey.jpg"])
def test_a_truncated_file_gives_a_one_line_error_and_prints_nothing(tmp_path, capfd, name):
    data = VALID_FILES[name][0] if name in VALID_FILES else encode_image(".jpg", GREY)
    for length in (0, 3, 12, 20, 40, len(data) // 2, len(data) * 9 // 10):
        path = write_file(tmp_path, name, data[:length])
        with pytest.raises(InputError, match=f"^{path}: [^\n]*; [^\n]*$"):
            list(irsight.open(path))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (COUNTS.astype(">u2"), [COUNTS]),
        (np.asfortranarray(FLOATS.astype(np.float64)), [FLOATS]),
        (np.stack([COUNTS, COUNTS + 1]), [COUNTS, COUNTS + 1]),
        (np.dstack([GREY] * 3), [GREY]),
        (COUNTS[None, ..., None], [COUNTS]),
        (COUNTS.astype(np.int64), [COUNTS.astype(np.float32)]),
    ],
)
def test_npy_arrays_of_any_layout_give_their_images(tmp_path, array, expected):
    np.save(tmp_path / "a.npy", array)
    assert all(
        is_identical(f.image, e) for f, e in zip(irsight.open(tmp_path / "a.npy"), expected, strict=True)
    )


@pytest.mark.parametrize(
    "array", [np.arange(9), np.array([{}]), np.zeros((0, 20, 20)), np.zeros((20, 20), complex)]
)
def test_npy_arrays_that_are_not_images_are_rejected(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=r"a\.npy: "):
        list(irsight.open(tmp_path / "a.npy"))


@pytest.mark.parametrize("compression", [1, 5])
def test_a_tiff_stack_gives_every_page_and_reports_truncation(tmp_path, compression):
    pages, path = [COUNTS, COUNTS + 1, COUNTS[:20], COUNTS[:20] + 1], tmp_path / "stack.tif"
    cv2.imwritemulti(str(path), pages, [cv2.IMWRITE_TIFF_COMPRESSION, compression])
    frames = list(irsight.open(path, fps=10))
    assert all(is_identical(frame.image, page) for frame, page in zip(frames, pages, strict=True))
    assert [(f.time, f.cut) for f in frames] == [(0, False), (0.1, False), (0.2, True), (0.3, False)]
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(InputError, match="truncated"):
        list(irsight.open(path))


def create_single_page_tiff(stack, tags):
    """Return a big-endian TIFF that holds all of `stack`, with a directory only for its first image."""
    text = f"ImageJ=1.54f\nimages={len(stack)}\n".encode().ljust(32, b"\0")
    numbers = {256: 56, 257: 40, 258: 16, 262: 1, 273: 40, 279: COUNTS.nbytes} | tags
    entries = [struct.pack(">HHII", tag, 4, 1, value) for tag, value in numbers.items()]
    entries += [] if tags else [struct.pack(">HHII", 270, 2, len(text), 8)]
    pixels = np.array(stack, ">u2").tobytes()
    directory = struct.pack(">H", len(entries)) + b"".join(entries) + bytes(4)
    return b"MM\0*" + struct.pack(">I", 40 + len(pixels)) + text + pixels + directory


@pytest.mark.parametrize(
    "tags", [{}, {262: 2, 277: 3, 279: 3 * COUNTS.nbytes, 284: 2}], ids=["imagej", "planes"]
)
def test_a_tiff_stack_with_one_directory_gives_every_image(tmp_path, tags):
    stack = [COUNTS, COUNTS + 1, COUNTS + 2]
    frames = irsight.open(write_file(tmp_path, "stack.tif", create_single_page_tiff(stack, tags)))
    assert np.array_equal([frame.image for frame in frames], stack)
    grey = irsight.open(write_file(tmp_path, "grey.tif", create_single_page_tiff([COUNTS] * 3, tags)))
    assert len(list(grey)) == (1 if tags else 3)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("notes.png", b"not an image", "not a PNG"),
        ("frames.y16", bytes(9600), "`format`"),
        ("tiny.png", encode_image(".png", GREY[:4, :4]), "4x4 pixels is too small"),
        ("wide.png", encode_image(".png", np.zeros((20, 9000), np.uint8)), "too large"),
        ("huge.pgm", b"P5 900000 900000 255 ", "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_files_are_rejected_with_the_cause(tmp_path, name, data, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        list(irsight.open(write_file(tmp_path, name, data)))


@pytest.mark.parametrize("image", [GREY, COUNTS, FLOATS], ids=lambda image: image.dtype.name)
def test_invert_reverses_black_hot_images_of_every_depth(tmp_path, image):
    maximum = np.iinfo(image.dtype).max if image.dtype.kind == "u" else 0
    path = write_file(tmp_path, "black-hot.tif", encode_image(".tif", maximum - image))
    assert is_identical(next(irsight.open(path, invert=True)).image, image)


@pytest.mark.parametrize(
    "options", [{"bigtiff": True}, {"byteorder": ">"}, {"tile": (16, 16)}, {"compression": "zlib"}], ids=str
)
def test_tiff_variants_give_their_pages_without_thumbnails_or_warnings(tmp_path, capfd, caplog, options):
    file_options = {name: options[name] for name in options.keys() & {"bigtiff", "byteorder"}}
    page_options = {name: options[name] for name in options.keys() - file_options.keys()}
    with tifffile.TiffWriter(tmp_path / "a.tif", **file_options) as writer:
        for image, subfile_type in ((COUNTS, 0), (GREY[::2, ::2], 1), (COUNTS + 1, 0)):
            writer.write(
                image, subfiletype=subfile_type, extratags=[(50000, "s", 0, "vendor")], **page_options
            )
    assert np.array_equal([frame.image for frame in irsight.open(tmp_path / "a.tif")], [COUNTS, COUNTS + 1])
    assert capfd.readouterr() == ("", "") and not caplog.text


def test_a_tiff_truncated_between_pages_gives_the_pages_before(tmp_path):
    path = tmp_path / "a.tif"
    cv2.imwritemulti(str(path), [COUNTS] * 3, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    os.truncate(path, 2 * COUNTS.nbytes + 1000)
    frames, message = read_until_error(irsight.open(path))
    assert len(frames) == 2 and "truncated or damaged after 2 frames" in message


def test_format_libraries_are_imported_only_for_their_formats(tmp_path):
    script = "import sys, irsight; list(irsight.open(sys.argv[1])); "
    script += "print({'tifffile', 'cptv', 'PIL'} & {*sys.modules})"
    path = write_file(tmp_path, "a.png", encode_image(".png", GREY))
    assert subprocess.check_output([sys.executable, "-c", script, path]) == b"set()\n"
