import pymap3d
import pytest
from hypothesis import given
from hypothesis.strategies import floats, tuples
from scipy.spatial.transform import Rotation

from irsight.pose.geodesy import offset_coordinate
from irsight.pose.rotation import compose_attitudes, convert_quaternion

ATTITUDES = tuples(floats(-180, 180), floats(-90, 90), floats(-180, 180))


def create_rotation(attitude):
    return Rotation.from_euler("ZYX", attitude, degrees=True)


@given(ATTITUDES, ATTITUDES)
def test_attitudes_match_scipy(airframe, mount):
    expected = create_rotation(airframe) * create_rotation(mount)
    x, y, z, w = expected.as_quat()
    for attitude in (compose_attitudes(airframe, mount), convert_quaternion(w, x, y, z)):
        assert (create_rotation(attitude) * expected.inv()).magnitude() < 2e-3


@given(floats(-89, 89), floats(-180, 180), floats(-2000, 2000), floats(-600, 600))
def test_offsets_match_pymap3d(lat, lon, north, east):
    actual = pymap3d.geodetic2ned(*offset_coordinate(lat, lon, north, east), 0, lat, lon, 0)
    assert actual[:2] == pytest.approx((north, east), abs=0.2)
