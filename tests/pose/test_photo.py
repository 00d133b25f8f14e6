import re

import cv2
import numpy as np
import pytest

from irsight.core.pose import Pose
from irsight.pose.photo import read_photo_pose
from irsight.simulator.fields import sample_value_noise
from tests.fakes.drone_files import encode_exif, encode_xmp, write_photo

POSE = Pose(47.25, -30.5, 16.5, 32.5, -10.5, 0.0)
COUNTS = (5000 + 200 * sample_value_noise(np.random.default_rng(0), (512, 640), (60, 60), 2)).astype(
    np.uint16
)
GPS_TAGS = {1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (151.0, 15.0, 36.0)}


@pytest.fixture
def read_pose(tmp_path):
    def read(xmp=b"", exif=None, rendering=None, counts=COUNTS):
        return read_photo_pose(write_photo(tmp_path / "photo.jpg", counts, xmp, exif, rendering), counts)

    return read


def test_attributes_and_elements_give_the_same_pose(read_pose):
    xmp = encode_xmp(POSE, AbsoluteAltitude="+221.4")
    pose = read_pose(xmp, encode_exif(focal_mm=58))
    assert (pose.lat, pose.lon, pose.height_m, pose.yaw, pose.pitch, pose.roll) == (
        47.25,
        -30.5,
        16.5,
        32.5,
        -10.5,
        0,
    )
    assert (pose.altitude_m, pose.local_time, pose.fov) == (221.4, 1779006510, pytest.approx(32.48, abs=0.01))
    attribute = re.compile(rb' (drone-dji:\w+)="(.*?)"')
    elements = b"".join(b"<%b>%b</%b>" % (name, value, name) for name, value in attribute.findall(xmp))
    edited = attribute.sub(b"", xmp).replace(b"</rdf:Description>", elements + b"</rdf:Description>")
    assert read_pose(edited, encode_exif(focal_mm=58)) == pose


@pytest.mark.parametrize(("status", "expected"), [("Normal", 88.5), ("TooFar", None)])
def test_laser_range_needs_a_normal_status(read_pose, status, expected):
    assert read_pose(encode_xmp(POSE, LRFStatus=status, LRFTargetDistance=88.5)).range_m == expected


def test_exif_supplies_a_position_that_xmp_lacks(read_pose):
    pose = read_pose(encode_xmp(POSE, GpsLatitude=None, GpsLongitude=None), encode_exif(gps=GPS_TAGS))
    assert (pose.lat, pose.lon, pose.yaw) == pytest.approx((-33.5, 151.26, 32.5))
    assert read_pose(exif=encode_exif(gps=GPS_TAGS)).lat == -33.5


def test_no_metadata_is_silent_and_no_fix_is_reported(read_pose, caplog):
    assert read_pose() is None and not caplog.text
    assert read_pose(encode_xmp(POSE, GpsLatitude="+0.0", GpsLongitude="+0.0")) is None
    assert "no GPS fix" in caplog.text


def test_digital_zoom_applies_only_if_the_counts_are_zoomed(read_pose):
    zoomed = cv2.resize(COUNTS[128:384, 160:480], (640, 512))
    black_hot = 255 - cv2.normalize(zoomed, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    fovs = [
        read_pose(encode_xmp(POSE), encode_exif(zoom=2), black_hot, counts).fov for counts in (COUNTS, zoomed)
    ]
    assert fovs == pytest.approx([45.79, 23.85], abs=0.01)


def test_malformed_metadata_is_reported(read_pose, caplog):
    assert read_pose(encode_xmp(POSE)[:330]) is None
    assert "XMP metadata is truncated or malformed" in caplog.text
    pose = read_pose(encode_xmp(POSE, GimbalPitchDegree="nan"))
    assert (pose.lat, pose.pitch) == (47.25, None) and "GimbalPitchDegree='nan'" in caplog.text
    assert read_pose(encode_xmp(POSE), encode_exif()[:60]).fov is None
    assert "EXIF metadata is truncated or malformed" in caplog.text


def test_corrupt_exif_never_raises(read_pose):
    rng, exif, counts = np.random.default_rng(0), encode_exif(zoom=2, gps=GPS_TAGS), COUNTS[:32, :32]
    for _ in range(300):
        corrupt = np.frombuffer(exif, np.uint8).copy()
        corrupt[rng.integers(6, len(exif), 3)] = rng.choice([0, 1, 2, 3, 5, 12, 255], 3)
        pose = read_pose(exif=corrupt.tobytes(), counts=counts)
        assert pose is None or abs(pose.lat) <= 90
