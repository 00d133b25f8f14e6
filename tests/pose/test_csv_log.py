from dataclasses import replace

import pytest

from irsight.core.errors import InputError
from tests.fakes.drone_files import write_photo
from tests.pose.conftest import FRAME

HEADER = "time,lat,lon,height_m,yaw,pitch,roll\n"
ROWS = "0,46.5,8,60,10,-90,0\n1,46.5002,8,62,20,-80,0\n"


@pytest.fixture
def write_log(tmp_path):
    def write(text):
        (tmp_path / "flight.csv").write_text(text, "utf-8")
        return tmp_path / "flight.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ROWS,
        "\ufeffFlight 7\r\n\r\n" + (HEADER + ROWS).replace("\n", "\r\n") + ",,,,,,\r\n",
        (HEADER + ROWS).replace(",", ";").replace(".", ","),
        (HEADER + ROWS).replace(",", "\t"),
        HEADER + "".join(reversed(ROWS.splitlines(True))),
        "Time (ms), Latitude, Longitude, Height (ft), Heading, Pitch\n"
        "0,46.5,8,196.85,10,-90\n1000,46.5002,8,203.412,20,-80",
        HEADER + "2026-05-17T08:00:00Z,46.5,8,60,10,-90,0\n2026-05-17 10:00:01+02:00,46.5002,8,62,20,-80,0\n",
        HEADER + "1779004800000,46.5,8,60,10,-90,0\n1779004801000,46.5002,8,62,20,-80,0\n",
        "time,lat,lon,rel_alt,yaw,pitch,gimbal_yaw,gimbal_pitch\n00:00,46.5,8,60,0,3,10,-90\n00:01,46.5002,8,62,0,3,20,-80\n",
    ],
)
def test_dialects_give_the_same_pose(write_log, read_poses, caplog, text):
    (pose,) = read_poses(write_log(text), [0.5])
    assert (pose.lat, pose.lon) == pytest.approx((46.5001, 8), abs=1e-9)
    assert (pose.height_m, pose.yaw, pose.pitch, pose.roll) == pytest.approx((61, 15, -85, 0), abs=0.01)
    assert not caplog.text


def test_mount_makes_the_angles_airframe_angles(write_log, read_poses):
    (pose,) = read_poses(write_log(HEADER + "0,46.5,8,60,90,-5,0\n"), mount="0,-45,0")
    assert (pose.yaw, pose.pitch, pose.roll) == pytest.approx((90, -50, 0))


def test_gaps_are_interpolated_only_up_to_the_sampling_interval(write_log, read_poses):
    for interval_s, expected in ((0.5, False), (4, True)):
        times = [0, interval_s, 2 * interval_s, 2 * interval_s + 10]
        path = write_log(HEADER + "".join(f"{time},46.5,8,60,0,-90,0\n" for time in times))
        assert (read_poses(path, [2 * interval_s + 5])[0] is not None) == expected


def test_yaw_and_roll_that_jump_together_at_nadir_are_not_interpolated(write_log, read_poses):
    (pose,) = read_poses(write_log(HEADER + "0,46.5,8,60,10,-90,0\n1,46.5,8,60,-170,-90,180\n"), [0.4])
    assert (pose.yaw, pose.roll) == (10, 0)


def test_rows_keyed_by_frame_and_by_file(write_log, read_poses, caplog):
    assert (
        read_poses(write_log(HEADER.replace("time", "frame") + ROWS), [replace(FRAME, index=1)])[0].yaw == 20
    )
    path = write_log("file,lat,lon\nC:\\card\\A.PNG,1,2\nb,3,4\n")
    frames = [replace(FRAME, source=f"stills/{name}.png") for name in "abc"]
    assert [pose and pose.lat for pose in read_poses(path, frames)] == [1, 3, None]
    assert "no row for c.png" in caplog.text


def test_frames_with_a_clock_use_absolute_time(write_log, read_poses, tmp_path):
    path = write_log(HEADER + "2026-05-17T06:28:29Z,1,2,60,10,-90,0\n2026-05-17T06:28:30Z,1,2,60,20,-90,0\n")
    photo = replace(FRAME, still=True, source=str(write_photo(tmp_path / "a.jpg", FRAME.image)))
    assert read_poses(path, [replace(FRAME, utc=1778999310)])[0].yaw == 20
    assert read_poses(path, [replace(FRAME, utc=1.8e9, arrival=5.0)])[0].yaw == 10, "paced playback"
    assert read_poses(path, pose_offset=1778999310)[0].yaw == 20
    assert read_poses(path, [photo]) == [None]
    (pose,) = read_poses(path, [photo], pose_offset=-7200)
    assert (pose.yaw, round(pose.fov)) == (20, 46)


def test_malformed_rows_are_skipped_with_their_line_number(write_log, read_poses, caplog):
    path = write_log(HEADER + ROWS + "2,46.5,east,60,0,-90,0\n3,146.5,8,60,0,-90,0\n4,46.5")
    assert read_poses(path, [1])[0].yaw == 20
    assert "line 4: lon must be a number, got 'east'; malformed rows skipped: 3" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header with lat and lon"),
        (ROWS, "no header with lat and lon"),
        (HEADER, "has no rows"),
        ("lat,lon\n1,2\n", "no time, frame or file column"),
        ("time,lat,lon,altitude\n0,1,2,3\n", "'altitude' is ambiguous"),
        (HEADER + "01/02/2026 10:00:00,1,2,3,4,5,6\n", "line 2: time must be seconds or ISO 8601"),
    ],
)
def test_unusable_files_are_rejected(write_log, read_poses, text, message):
    with pytest.raises(InputError, match=message):
        read_poses(write_log(text))


@pytest.mark.parametrize(
    "options", [{"fov": 0}, {"fov": float("nan")}, {"mount": "0,-90"}, {"mount": "down"}, {"pose_order": "x"}]
)
def test_invalid_options_are_rejected(write_log, read_poses, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read_poses(write_log(HEADER + ROWS), **options)


@pytest.mark.parametrize(
    "cells", ["46.5\t8\t1,062", "46,5\t8\t1.062,0", "46,5\t8\t1\xa0062", "46.5\t8\t1062.0 m"]
)
def test_thousands_separators_depend_on_the_decimal_mark(write_log, read_poses, cells):
    assert read_poses(write_log(f"time\tlat\tlon\theight\n0\t{cells}\n"))[0].height_m == 1062
