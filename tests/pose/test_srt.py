import numpy as np
import pytest

from irsight.core.frame import Frame
from irsight.core.pose import Pose
from irsight.pose import PoseOptions, PoseProvider
from tests.fakes.drone_files import format_bracket_cue, format_srt

MATRICE_CUE = "2022.06.21 16:06:17\nGPS(37.5,-5.25,0.0M) BAROMETER:40.3M"
STYLES = {
    "HOME(149.1,-19.5) 2017.8.5 14:11:51\nGPS(149.25,-19.75,16) Hb:1.9 Hs:2.4\nISO:100": (
        -19.75,
        149.25,
        1.9,
        None,
        None,
    ),
    MATRICE_CUE: (37.5, -5.25, 40.3, None, None),
    "F/2.8, GPS (-121.5, 48.25, 17), D 221.21m, H 200.70m, H.S n/a, V.S n/a ": (
        48.25,
        -121.5,
        200.7,
        None,
        None,
    ),
    "GPS (-58.5, -33.25, 15), HOME (-58.4, -33.2, -57.98m), D 698.70m, H 85.80m, H.S 0.00m/s, "
    "F.PRY (2.7°, -7.0°, 110.1°), G.PRY (-24.4°, 0.0°, 110.4°)": (-33.25, -58.5, 85.8, 110.4, -24.4),
    "[focal_len : 240] [latitude : 42.5] [longtitude : 2.5] [altitude: 117.000000] </font>": (
        42.5,
        2.5,
        None,
        None,
        None,
    ),
    "[latitude: 54.5] [longitude: 6.5] [rel_alt: 5.400 abs_alt: -124.744] "
    "[gb_yaw: -162.8 gb_pitch: -45.0 gb_roll: 0.0]</font>": (54.5, 6.5, 5.4, -162.8, -45),
}


@pytest.fixture
def read_srt_poses(tmp_path):
    """Return a function that gives the poses of a video beside the given subtitles."""

    def read(text, times=(0,), encoding="utf-8", newline="\n", **options):
        (tmp_path / "DJI_0001.SRT").write_text(text, encoding, newline=newline)
        frames = (Frame(np.zeros((512, 640), np.uint8), time=time) for time in times)
        provider = PoseProvider(PoseOptions(**options))
        return [frame.pose for frame in provider.attach(frames, tmp_path / "DJI_0001.MP4")]

    return read


def create_cues(*rows):
    return format_srt([format_bracket_cue(Pose(lat, lon, 60, yaw, -90, 0)) for lat, lon, yaw in rows])


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r")])
@pytest.mark.parametrize("body", STYLES)
def test_styles(read_srt_poses, body, encoding, newline):
    (pose,) = read_srt_poses(format_srt([body] * 2), encoding=encoding, newline=newline)
    assert (pose.lat, pose.lon, pose.height_m, pose.yaw, pose.pitch) == pytest.approx(STYLES[body])


def test_ambiguous_order_is_reported_and_can_be_overridden(read_srt_poses, caplog):
    assert read_srt_poses(format_srt([MATRICE_CUE]), pose_order="lon,lat")[0].lat == -5.25
    assert read_srt_poses(format_srt(["GPS(37.5,-122.25,16) BAROMETER:40.3M"]))[0].lat == 37.5
    assert "ambiguous" not in caplog.text
    read_srt_poses(format_srt([MATRICE_CUE]))
    assert "ambiguous" in caplog.text and "--pose-order lon,lat" in caplog.text


def test_interpolation_takes_the_short_arc_of_yaw_and_longitude(read_srt_poses):
    (pose,) = read_srt_poses(create_cues((10, 179.9999, 170), (10.0004, -179.9997, -170)), [0.75])
    assert (pose.lat, pose.lon, pose.yaw % 360) == pytest.approx((10.0003, -179.9998, 185), abs=1e-7)


def test_offset_shifts_the_lookup_and_a_stale_pose_is_dropped(read_srt_poses, caplog):
    poses = read_srt_poses(create_cues((10, 20, 0), (10.0001, 20, 0)), [0, 0.9, 1.1], pose_offset=1)
    assert [pose and pose.lat for pose in poses] == [10.0001, 10.0001, None]
    assert poses[1].position_error_m == pytest.approx(0.9 * 11.06, rel=0.01)
    assert "--pose-offset" in caplog.text


def test_cues_without_a_fix_give_no_pose(read_srt_poses):
    poses = read_srt_poses(create_cues((0, 0, 0), (10, 20, 0), (0, 0, 0), (10, 20, 0)), [0.5, 1.5, 2.5, 3])
    assert [pose and pose.lat for pose in poses] == [None, 10, None, 10]


@pytest.mark.parametrize(
    ("fields", "options", "expected"),
    [
        ("[focal_len : 400] [dzoom_ratio: 10000, delta:0]", {}, 45.79),
        ("[focal_len: 40.00] [dzoom_ratio: 2.00]", {}, 23.85),
        ("[focal_len: 40.00]", {"fov": 30}, 30),
    ],
)
def test_field_of_view(read_srt_poses, fields, options, expected):
    (pose,) = read_srt_poses(format_srt([f"{fields} [latitude: 1.5] [longitude: 2.5]"]), **options)
    assert pose.fov == pytest.approx(expected, abs=0.01)


def test_truncation_at_any_byte_never_gives_a_wrong_pose(read_srt_poses, caplog):
    text = create_cues((10.123456, 20.654321, 123.4), (10.123456, 20.654321, 123.4))
    poses = [read_srt_poses(text[:length], [1])[0] for length in range(0, len(text), 3)]
    assert {(pose.lat, pose.lon) for pose in poses if pose} == {(10.123456, 20.654321)}
    assert {pose.yaw for pose in poses if pose} == {None, 123.4}
    assert "truncated" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"), [("", "no SubRip cues"), (format_srt(["Hello"]), "no position")]
)
def test_subtitles_without_telemetry_leave_the_frames(read_srt_poses, caplog, text, message):
    assert read_srt_poses(text, [0, 1]) == [None, None]
    assert caplog.text.count(message) == 1
