import cv2
import numpy as np
import pytest

import irsight
from irsight import InputError
from irsight.imaging.palette import get_palette
from irsight.imaging.palette_table import CAMERA_PALETTES
from irsight.native import kernels
from irsight.sources.images import read_image
from tests.reference import palette as reference
from tests.support.camera_files import encode_image, render_scene, write_file

SCENE = render_scene(192, 256)
OPENCV_PALETTES = (
    "AUTUMN JET WINTER RAINBOW OCEAN SUMMER SPRING COOL HOT PARULA MAGMA INFERNO PLASMA VIRIDIS TURBO"
)


def measure_jpeg_error(tmp_path, coloured):
    (frame,) = irsight.open(write_file(tmp_path, "a.jpg", encode_image(".jpg", coloured)))
    assert frame.image.dtype == np.uint8
    return np.abs(frame.image - SCENE.astype(int)).mean()


@pytest.mark.parametrize("name", OPENCV_PALETTES.split())
def test_opencv_palettes_are_inverted_after_jpeg_compression(tmp_path, name):
    assert measure_jpeg_error(tmp_path, cv2.applyColorMap(SCENE, getattr(cv2, f"COLORMAP_{name}"))) < 3


@pytest.mark.parametrize("name", [*CAMERA_PALETTES, "gnuplot2", "nipy_spectral", "coolwarm", "gist_rainbow"])
def test_camera_and_matplotlib_palettes_are_inverted_after_jpeg_compression(tmp_path, name):
    assert measure_jpeg_error(tmp_path, get_palette(name).T.astype(np.uint8)[SCENE]) < 3


@pytest.mark.parametrize("is_reversed", [False, True])
def test_the_direction_of_a_hue_wheel_comes_from_the_scene(tmp_path, is_reversed):
    coloured = cv2.applyColorMap(~SCENE if is_reversed else SCENE, cv2.COLORMAP_HSV)
    image = read_image(write_file(tmp_path, "a.png", encode_image(".png", coloured)))
    assert np.corrcoef(image.ravel(), SCENE.ravel())[0, 1] > 0.9


def test_text_does_not_prevent_identification(tmp_path):
    coloured = cv2.putText(
        cv2.applyColorMap(SCENE, cv2.COLORMAP_INFERNO), "31.0 C", (5, 20), 0, 0.6, (0, 255, 0), 2
    )
    image = read_image(write_file(tmp_path, "a.png", encode_image(".png", coloured)))
    assert np.abs(image[30:] - SCENE[30:].astype(int)).max() <= 4


def test_other_colour_images_are_rejected_unless_allowed(tmp_path):
    photo = cv2.resize(np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8), (128, 96))
    path = write_file(tmp_path, "photo.png", encode_image(".png", photo))
    with pytest.raises(InputError, match=r"brightness is not temperature.*white-hot.*`allow_colour=True`"):
        list(irsight.open(path))
    assert np.array_equal(read_image(path, allow_colour=True), cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY))


def test_a_coloured_logo_on_a_grey_image_is_accepted(tmp_path):
    image = np.dstack([SCENE] * 3)
    image[:20, :60] = (0, 0, 255)
    assert np.array_equal(
        read_image(write_file(tmp_path, "a.png", encode_image(".png", image)))[20:], SCENE[20:]
    )


@pytest.mark.parametrize("luma_weight", [0, 24])
def test_kernels_match_reference(luma_weight):
    image = np.random.default_rng(0).integers(256, size=(9, 11, 3), dtype=np.uint8)
    image[0, :2] = [[0], [255]]
    palettes, intensity = [get_palette("jet"), get_palette("iron")], np.empty((9, 11), np.uint8)
    kernels.invert_palette(image, palettes[1], luma_weight, np.zeros(1 << 21, np.uint16), intensity)
    assert np.array_equal(intensity, reference.invert_palette(image, palettes[1], luma_weight))
    distances = np.empty((2, 11), np.int32)
    kernels.measure_palette_distances(image[0], np.concatenate(palettes), distances)
    assert np.array_equal(
        distances, [reference.compute_distances(image[0], each).min(-1) for each in palettes]
    )
