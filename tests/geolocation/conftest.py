import math

import numpy as np
import pymap3d

from irsight.core.frame import Frame
from irsight.core.pose import Pose

LAT, LON = 46.5, 8.0
IMAGE = np.zeros((512, 640), np.uint8)


def create_frame(lat=LAT, lon=LON, height_m=60, yaw=0, pitch=-90, roll=0, fov=50, **fields):
    return Frame(IMAGE, source="flight", pose=Pose(lat, lon, height_m, yaw, pitch, roll, fov, **fields))


def get_offset(position, origin=(LAT, LON)):
    """Return the (north, east) of `position` in metres."""
    return pymap3d.geodetic2ned(position.lat, position.lon, 0, *origin, 0)[:2]


def get_distance(position, coordinate):
    return math.hypot(*get_offset(position, coordinate))
