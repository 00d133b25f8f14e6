"""V4L2 cameras, against a fake device that replaces the system calls."""

import json
import mmap
import os
import select
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np
import pytest

import irsight
from irsight import InputError
from irsight.cli import main
from irsight.sources import Timing
from irsight.sources.v4l2 import system
from irsight.sources.v4l2.device import Device
from irsight.sources.v4l2.discovery import list_cameras
from tests.fakes.v4l2 import (
    BOSON,
    LEPTON_2,
    LEPTON_3,
    P2_PRO,
    FakeBuffer,
    FakeCamera,
    FakeKernel,
    Product,
    Stall,
    Unplug,
    create_product,
)
from tests.sources.fake_clock import FakeClock
from tests.support.runs import wait_until

LONG_TIMEOUTS = Timing(stall=60, reopen=60, start=60, first_retry=0.005, last_retry=0.02)


def create_noise(seed, shape=(120, 160), level=29500):
    return np.random.default_rng(seed).normal(level, 8, shape).astype(np.uint16)


@contextmanager
def open_camera(camera, *others, timing=LONG_TIMEOUTS, **options):
    deadline = time.monotonic() + 30

    def check_deadline():
        assert time.monotonic() < deadline

    with (
        FakeKernel(camera, *others) as kernel,
        irsight.open(camera.path, timing=timing, on_idle=check_deadline, **options) as source,
    ):
        yield source
    assert not kernel.handles and camera.owner is None


def send_and_read(camera, source, *events):
    camera.send(*events)
    return next(source)


@pytest.mark.parametrize(
    ("product", "options", "mode", "shape", "celsius"),
    [
        (BOSON, {}, ("Y16 ", 640, 512), (512, 640), None),
        (BOSON, {"size": "640x514"}, ("Y16 ", 640, 514), (512, 640), None),
        (BOSON, {"telemetry": "top", "units": "centikelvin"}, ("Y16 ", 640, 514), (512, 640), 21.85),
        (create_product("Y16 ", 320, 258, BOSON.usb_id), {}, ("Y16 ", 320, 258), (256, 320), None),
        (LEPTON_2, {}, ("Y16 ", 80, 63), (60, 80), 21.85),
        (LEPTON_3, {}, ("Y16 ", 160, 122), (120, 160), 21.85),
        (LEPTON_3, {"size": (160, 120)}, ("Y16 ", 160, 120), (120, 160), None),
        (P2_PRO, {}, ("YUYV", 256, 384), (192, 256), 187.7875),
        (create_product("YUYV", 256, 384), {"format": "tc001"}, ("YUYV", 256, 384), (192, 256), 187.7875),
        (create_product("Y16 ", 384, 288), {}, ("Y16 ", 384, 288), (288, 384), None),
    ],
)
@pytest.mark.parametrize("padding", [0, 64])
def test_raw_frames_arrive_whole_at_full_depth(product, options, mode, shape, celsius, padding):
    camera, image = FakeCamera(product, padding=padding), create_noise(0, shape)
    with open_camera(camera, **options) as source:
        frame = send_and_read(camera, source, FakeBuffer(image))
        camera.send(Stall(0))
    assert camera.mode == mode and source.live and source.fps == 9
    assert frame.image.dtype == np.uint16 and np.array_equal(frame.image, image)
    assert frame.image.flags.c_contiguous and frame.image.flags.writeable
    assert (frame.radiometry and frame.radiometry.celsius(29500)) == pytest.approx(celsius)


@pytest.mark.parametrize("fourcc", ["GREY", "YUYV", "UYVY"])
def test_8_bit_cameras_give_their_luma_and_log_their_bit_depth(fourcc, caplog):
    caplog.set_level("INFO")
    camera, image = (
        FakeCamera(create_product(fourcc, 64, 48)),
        create_noise(0, (48, 64), 100).astype(np.uint8),
    )
    with open_camera(camera, invert=True) as source:
        frame = send_and_read(camera, source, FakeBuffer(image))
    assert np.array_equal(frame.image, 255 - image) and frame.radiometry is None
    assert "8-bit" in caplog.text


def test_a_lepton_states_its_scale_or_has_none():
    camera = FakeCamera(LEPTON_3)
    with open_camera(camera) as source:
        assert send_and_read(camera, source, FakeBuffer(create_noise(0), linear_step=0)).radiometry.celsius(
            2950
        ) == pytest.approx(21.85)
        assert send_and_read(camera, source, FakeBuffer(create_noise(1), linear_step=None)).radiometry is None
        assert send_and_read(camera, source, FakeBuffer(create_noise(2), linear_step=7)).radiometry is None


@pytest.mark.parametrize(
    ("product", "attributes", "options", "message"),
    [
        (LEPTON_3, {"is_permitted": False}, {}, "permission denied.*usermod"),
        (LEPTON_3, {"owner": "another"}, {}, "another program.*fuser -v /dev/video0"),
        (LEPTON_3, {"accepts_mode": False}, {}, "requested Y16 160x122, but the driver set UYVY 160x120"),
        (LEPTON_3, {"number": 4}, {}, "no such camera.*irsight cameras"),
        (LEPTON_3, {"number": -1}, {}, "delivers no camera images"),
        (LEPTON_3, {}, {"size": "640x480"}, "no such mode; it offers UYVY 160x120"),
        (LEPTON_3, {}, {"pace": 5}, "its own frame rate"),
        (create_product("MJPG", 640, 480), {}, {}, "offers MJPG 640x480.*pipe"),
        (create_product("YUYV", 512, 484), {}, {}, "unknown layout"),
        (create_product("YUYV", 256, 196), {}, {}, "unknown layout"),
        (create_product("YUYV", 256, 384), {}, {}, "unknown layout.*`format=tc001`"),
        (create_product("YUYV", 640, 480, P2_PRO.usb_id), {}, {}, "unknown layout"),
    ],
)
def test_a_camera_that_cannot_be_read_gets_its_cause_and_remedy(product, attributes, options, message):
    camera = FakeCamera(product)
    vars(camera).update(attributes)
    with FakeKernel(camera) as kernel, pytest.raises(InputError, match=f"^/dev/video0: .*{message}"):
        irsight.open(0, **options)
    assert not kernel.handles


def test_the_cameras_command_lists_modes_and_problems(capsys):
    webcam = Product("Webcam", "046d:0825", (("MJPG", 640, 480),))
    cameras = [
        FakeCamera(product, number=2 * n, port=f"1-{n}")
        for n, product in enumerate([P2_PRO, BOSON, LEPTON_3, webcam])
    ]
    cameras[1].owner, cameras[2].is_permitted = "another", False
    with FakeKernel(*cameras):
        assert main(["cameras"]) == 0
        text = capsys.readouterr().out
        assert main(["cameras", "--json"]) == 0
    entries = json.loads(capsys.readouterr().out)
    assert [camera["path"] for camera in entries] == [f"/dev/video{n}" for n in (0, 2, 4, 6)]
    assert entries[0]["problem"] is None and entries[0]["reading"].startswith(
        "YUYV 256x384 as 256x192, 16-bit"
    )
    for expected in ("irsight run /dev/video0", "(09cb:4007)", "another program", "usermod", "MJPG 640x480"):
        assert expected in text
    assert all(camera.starts == 0 and camera.mode == camera.product.modes[0] for camera in cameras)
    with FakeKernel():
        main(["cameras"])
    assert "No camera found" in capsys.readouterr().out


def test_a_slow_reader_gets_the_newest_frame_and_a_count_of_the_rest():
    camera = FakeCamera(LEPTON_3, script=[FakeBuffer(create_noise(n)) for n in range(9)])
    with open_camera(camera) as source:
        assert camera.done.wait(30)
        frame = next(source)
    assert np.array_equal(frame.image, create_noise(8)) and (frame.index, frame.dropped) == (8, 8)


def test_times_come_from_the_kernel():
    camera, start = FakeCamera(LEPTON_3), time.monotonic() - 2
    with open_camera(camera) as source:
        first = send_and_read(camera, source, FakeBuffer(create_noise(0), stamp=start))
        second = send_and_read(camera, source, FakeBuffer(create_noise(1), stamp=start + 0.125))
        camera.stamp_flags = 0x12000  # Stamped at the first byte, as by uvcvideo.
        third = send_and_read(camera, source, FakeBuffer(create_noise(2), stamp=start + 0.25))
        camera.stamp_flags = 0
        unknown = send_and_read(camera, source, FakeBuffer(create_noise(3), stamp=start))
    assert first.arrival == pytest.approx(start, abs=1e-5)
    assert [first.time, second.time, third.time] == pytest.approx([0, 0.125, 0.25], abs=1e-5)
    assert first.utc <= time.time() - 2
    assert third.arrival >= start + 1.99 and unknown.arrival >= start + 2


def test_lost_short_and_corrupt_buffers_are_counted_and_never_delivered():
    camera = FakeCamera(LEPTON_3)
    camera.sequence_start = 2**32 - 2
    with open_camera(camera) as source:
        send_and_read(camera, source, FakeBuffer(create_noise(0)))
        assert send_and_read(camera, source, FakeBuffer(create_noise(1), lost_before=3)).dropped == 3
        frame = send_and_read(
            camera,
            source,
            FakeBuffer(create_noise(2), short=True),
            FakeBuffer(create_noise(3), corrupt=True),
            FakeBuffer(create_noise(4)),
        )
    assert np.array_equal(frame.image, create_noise(4)) and (frame.index, frame.dropped) == (7, 2)
    assert (source.counts.delivered, source.counts.dropped, source.counts.damaged) == (3, 5, 2)


def test_a_frame_that_a_lepton_2_sends_three_times_is_delivered_once():
    camera, start = FakeCamera(LEPTON_2), time.monotonic() - 1
    with open_camera(camera) as source:
        for n in range(4):
            copies = [
                FakeBuffer(create_noise(n, (60, 80)), stamp=start + (3 * n + copy) / 26) for copy in range(3)
            ]
            frame = send_and_read(camera, source, *copies)
            assert (frame.index, frame.dropped, frame.shutter) == (n, 0, False)
        wait_until(lambda: source.counts.repeated == 8)


def test_a_flat_field_correction_is_marked_and_causes_no_reconnection():
    camera, start = FakeCamera(LEPTON_3), time.monotonic() - 4
    with open_camera(camera) as source:
        frames = [
            send_and_read(camera, source, FakeBuffer(create_noise(0), stamp=start + seconds))
            for seconds in (0, 0.3, 3)
        ]
        frames.append(send_and_read(camera, source, FakeBuffer(create_noise(1) + 200)))
        frames.append(send_and_read(camera, source, FakeBuffer(create_noise(2), calibrating=True)))
    assert [frame.shutter for frame in frames] == [False, True, True, False, True]
    assert camera.starts == 1 and not any(frame.cut for frame in frames)


def test_an_unplugged_camera_is_reported_and_found_under_a_new_number(caplog):
    camera, other_camera = FakeCamera(LEPTON_3), FakeCamera(BOSON, number=10, port="1-3")
    with open_camera(camera, other_camera) as source:
        send_and_read(camera, source, FakeBuffer(create_noise(0)))
        camera.send(Unplug())
        wait_until(lambda: "power-cycle" in caplog.text)
        other_camera.plug(number=0)
        camera.plug(number=4, port="1-2")
        frame, following = (send_and_read(camera, source, FakeBuffer(create_noise(n))) for n in (1, 2))
    assert np.array_equal(frame.image, create_noise(1)) and frame.cut and not following.cut
    assert source.counts.outages == 1 and other_camera.starts == 0
    assert caplog.text.count("not attached") == 1
    assert "/dev/video0: connection lost (no such device)" in caplog.text and "frames resumed" in caplog.text


def test_another_camera_with_the_same_serial_number_is_not_opened(caplog):
    camera, identical_camera = FakeCamera(P2_PRO), FakeCamera(P2_PRO, number=10, port="1-2")
    with open_camera(camera, identical_camera):
        camera.send(Unplug())
        wait_until(lambda: "still retrying" in caplog.text)
        camera.plug()
        wait_until(lambda: camera.starts == 2)
    assert identical_camera.starts == 0


def test_the_delay_before_reconnecting_doubles_up_to_a_limit(monkeypatch):
    delays = []
    monkeypatch.setattr(
        "irsight.sources.source.SourceContext.sleep", lambda _, seconds: delays.append(seconds)
    )
    camera = FakeCamera(LEPTON_3, script=[Unplug()])
    with open_camera(camera, timing=replace(Timing(), stall=60)):
        wait_until(lambda: len(delays) >= 7)
    assert delays[:7] == [0.25, 0.5, 1, 2, 4, 5, 5]


def test_close_ends_a_wait_and_on_idle_is_called_during_it():
    camera = FakeCamera(LEPTON_3)
    with FakeKernel(camera):
        source = irsight.open(camera.path, on_idle=lambda: threading.Thread(target=source.close).start())
        assert list(source) == []


def test_leaving_a_loop_releases_a_camera_opened_through_a_link():
    camera = FakeCamera(LEPTON_3, fps=200, script=(FakeBuffer(create_noise(n)) for n in range(10**6)))
    with FakeKernel(camera) as kernel:
        kernel.links["/dev/irsight-camera"] = camera.path
        for _ in range(2):
            for frame in irsight.open("/dev/irsight-camera"):
                assert frame.source == "/dev/irsight-camera"
                break
            assert not kernel.handles


def test_the_real_system_calls_work_on_a_regular_file(tmp_path):
    path = tmp_path / "node"
    path.write_bytes(bytes(mmap.PAGESIZE) + b"frame")
    device = Device(str(path))
    with pytest.raises(OSError, match="ioctl"):
        device.get_capabilities()
    device.close()
    descriptor = system.open(path, os.O_RDWR)
    assert system.poll(descriptor, 0) == select.POLLIN
    with system.mmap(descriptor, 5, mmap.PAGESIZE) as memory:
        assert memory[:] == b"frame"
    system.close(descriptor)


def test_every_frame_is_checked_for_false_colour():
    camera, ramp = (
        FakeCamera(create_product("YUYV", 64, 48)),
        np.tile(np.arange(64, dtype=np.uint8) * 4, (48, 1)),
    )

    def pack_yuyv(bgr):
        return FakeBuffer(cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_YUYV).view("<u2")[..., 0])

    with open_camera(camera) as source:
        assert np.array_equal(send_and_read(camera, source, FakeBuffer(ramp)).image, ramp)
        frame = send_and_read(camera, source, pack_yuyv(cv2.applyColorMap(ramp, cv2.COLORMAP_INFERNO)))
        assert np.abs(frame.image - ramp.astype(int)).mean() < 4


def test_an_unknown_palette_is_rejected():
    camera = FakeCamera(create_product("YUYV", 64, 48))
    image = np.random.default_rng(0).integers(1 << 16, size=(48, 64), dtype=np.uint16)
    with open_camera(camera) as source, pytest.raises(InputError, match="false-colour"):
        send_and_read(camera, source, FakeBuffer(image))


def test_image_processors_and_codecs_are_not_listed_as_cameras():
    modes = (("YUYV", 640, 480),)
    products = [Product(name, ":", modes) for name in ("bcm2835-isp-capture0", "pispbe-output0", "rpivid")]
    products += [Product("some-codec", ":", modes, 0x04205000), LEPTON_3]
    cameras = [FakeCamera(each, number=2 * index, port=f"1-{index}") for index, each in enumerate(products)]
    cameras[2].is_permitted = False
    with FakeKernel(*cameras):
        assert [camera.path for camera in list_cameras()] == ["/dev/video8"]


DEFAULT_TIMEOUTS = Timing(first_retry=0.005, last_retry=0.02)


def test_a_stall_is_reported_after_1_5_seconds_and_reconnected_after_4(monkeypatch, caplog):
    clock, camera = FakeClock(monkeypatch), FakeCamera(LEPTON_3)
    with open_camera(camera, timing=DEFAULT_TIMEOUTS) as source:
        clock.advance(1.4)
        send_and_read(camera, source, FakeBuffer(create_noise(0)))
        assert not source.counts.outages
        clock.advance(3.5)
        wait_until(lambda: "no new frame for 3.5 s" in caplog.text)
        assert camera.starts == 1
        clock.advance(0.6)
        wait_until(lambda: camera.starts == 2)
        camera.send(FakeBuffer(create_noise(1)))
        wait_until(lambda: "frames resumed after 4.1 s" in caplog.text)
    assert "stalled; reconnecting" in caplog.text and source.counts.outages == 1


def test_an_image_that_stays_frozen_is_a_stall_and_stays_marked_after_reconnecting(monkeypatch):
    clock, camera, start = FakeClock(monkeypatch), FakeCamera(LEPTON_3), time.monotonic() - 1
    with open_camera(camera, timing=replace(DEFAULT_TIMEOUTS, stall=60)) as source:
        assert not send_and_read(camera, source, FakeBuffer(create_noise(0), stamp=start)).shutter
        clock.advance(3)
        assert send_and_read(camera, source, FakeBuffer(create_noise(0))).shutter
        clock.advance(1.1)
        wait_until(lambda: camera.starts == 2)
        assert send_and_read(camera, source, FakeBuffer(create_noise(0))).shutter


def test_a_frame_older_than_the_stall_timeout_is_dropped(caplog):
    camera = FakeCamera(LEPTON_3)
    with open_camera(camera, timing=replace(LONG_TIMEOUTS, stall=30)) as source:
        camera.send(FakeBuffer(create_noise(0), stamp=time.monotonic() - 31), Unplug())
        wait_until(lambda: "connection lost" in caplog.text)
        camera.send(FakeBuffer(create_noise(1)))
        threading.Timer(0.05, camera.plug).start()
        frame = next(source)
    assert np.array_equal(frame.image, create_noise(1)) and frame.dropped == 1


def test_a_blocked_read_is_detected_by_the_watchdog(monkeypatch, caplog):
    clock, is_blocked, release = FakeClock(monkeypatch), threading.Event(), threading.Event()

    def block_after_one_buffer():
        yield FakeBuffer(create_noise(0))
        is_blocked.set()
        release.wait(30)
        yield FakeBuffer(create_noise(1))

    camera = FakeCamera(LEPTON_3, script=block_after_one_buffer())
    with open_camera(camera, timing=DEFAULT_TIMEOUTS):
        assert is_blocked.wait(30)
        clock.advance(4.1)
        wait_until(lambda: "another program" in caplog.text)
        assert "stalled; reconnecting" in caplog.text
        release.set()
        wait_until(lambda: camera.starts == 2)
