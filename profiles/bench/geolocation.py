"""Geolocation against pymap3d, log reading against pymavlink's reader, and the cost within a whole run.

pymap3d does less: it intersects rays of known azimuth and tilt with the ellipsoid, and estimates no error.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
from pymap3d.los import lookAtSpheroid
from pymavlink import mavutil

import irsight
from irsight.core.pose import Pose
from irsight.geolocation import Geolocator
from irsight.outputs.maps import MapWriter
from irsight.pose import PoseOptions, PoseProvider
from irsight.pose.mavlink import read_tlog
from irsight.simulator.flight import SurveyFlight
from profiles.bench.harness import Case, Setup

_PHOTO_COUNT = 100
_POSE = Pose(46.5, 8.0, 60, 30, -70, 0, 50)


def _create_projection_case(target_count: int) -> Case:
    rng, geolocator = np.random.default_rng(0), Geolocator()
    frame = irsight.Frame(np.zeros((512, 640), np.uint8), pose=_POSE)
    corners = rng.uniform(0, 490, (target_count, 2)).tolist()
    targets = [irsight.Target((x, y, 10.0, 18.0), "person", 0.9) for x, y in corners]
    azimuths, tilts = rng.uniform(0, 40, (2, target_count))

    def locate_targets() -> object:
        view = geolocator.create_view(frame)
        return view and geolocator.locate_targets(view, targets)

    peers = {"pymap3d": lambda: lookAtSpheroid(_POSE.lat, _POSE.lon, _POSE.height_m, azimuths, tilts)}
    return Case(f"locate targets: {target_count}", locate_targets, peers)


def _create_frame_case(directory: Path) -> Case:
    """A tracked frame with an interpolated pose and five people. The scale is fixed, so both sides detect alike."""
    path = directory / "flight.csv"
    rows = (f"{second},{46.5 + 1e-6 * second},8,60,0,-90,0\n" for second in range(3600))
    path.write_text("time,lat,lon,height_m,yaw,pitch,roll\n" + "".join(rows))
    image = SurveyFlight(0, np.array([(0, 0), (9, 9), (-9, 12), (12, -15), (-14, -8)])).shot(0).frame.image

    def create_step(options: PoseOptions) -> Callable[[], object]:
        frames = PoseProvider(options).attach(irsight.Frame(image, index, index / 30) for index in count())
        pipeline = irsight.Pipeline.load("aerial", scale=1.0)
        return lambda: pipeline.process(next(frames))

    peers = {"without a pose": create_step(PoseOptions())}
    return Case("aerial frame with a pose, 640x512", create_step(PoseOptions(path, fov=50)), peers, seconds=4)


def _create_photo_case(photo: bytes, directory: Path) -> Case:
    """Copies of one photo along a line, looking down from 60 m, with and without their metadata."""
    photo = photo.replace(b'"-10.50"', b'"-90.00"').replace(b'"+16.508"', b'"+60.000"')
    for name in ("posed", "plain"):
        (directory / name).mkdir()
    for index in range(_PHOTO_COUNT):
        posed = photo.replace(b"+47.2500000", b"%+.7f" % (47.25 + 1e-4 * index))
        (directory / "posed" / f"{index}.jpg").write_bytes(posed)
        (directory / "plain" / f"{index}.jpg").write_bytes(photo.replace(b"drone-dji", b"unrelated"))
    pipeline = irsight.Pipeline.load("aerial", scale=1.0)

    def map_photos() -> None:
        with closing(MapWriter(directory / "map.geojson", pipeline.geolocator)) as writer:
            for frame in irsight.open(directory / "posed"):
                writer.write(pipeline.process(frame))

    def detect_photos() -> None:
        for frame in irsight.open(directory / "plain"):
            pipeline.process(frame)

    return Case(
        f"map DJI photos: {_PHOTO_COUNT}",
        map_photos,
        {"reading and detecting alone": detect_photos},
        seconds=4,
    )


def _create_tlog_case(path: Path) -> Case:
    def read_with_mavutil() -> object:
        with closing(mavutil.mavlink_connection(str(path))) as log:
            kinds = ["GLOBAL_POSITION_INT", "GPS_RAW_INT", "ATTITUDE", "MOUNT_STATUS"]
            return list(iter(lambda: log.recv_match(type=kinds), None))

    return Case("read a 23-minute tlog", lambda: read_tlog(path), {"pymavlink.mavutil": read_with_mavutil})


def generate_cases(setup: Setup) -> Iterator[Case]:
    logging.getLogger("irsight.pose").setLevel(logging.ERROR)
    directory = setup.scratch / "geolocation"
    directory.mkdir()
    for target_count in (1, 10, 100):
        yield _create_projection_case(target_count)
    yield _create_frame_case(directory)
    if setup.data and (files := setup.data / "field-files").is_dir():
        yield _create_photo_case((files / "dji" / "h20t-with-pose.jpg").read_bytes(), directory)
        yield _create_tlog_case(files / "tlog" / "copter-flight.tlog")
