"""`irsight.open`, and the table of source types. Each type's module is imported only when it is needed."""

import os
import re
import stat
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from irsight.core.errors import InputError
from irsight.core.frame import Radiometry
from irsight.pose import PoseOptions, PoseProvider
from irsight.sources.live.latest_frame import deliver_live
from irsight.sources.options import SourceOptions, Timing, parse_size, parse_units
from irsight.sources.preprocessing import preprocess_frames
from irsight.sources.source import OpenedSource, Source, SourceContext
from irsight.utils.urls import is_url, redact_url

SourceName = str | int | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
_VIDEO_DEVICE_MAJOR = 81


def _is_camera(name: str) -> bool:
    try:
        status = os.stat(name)
    except OSError:
        return name.startswith("/dev/") and not name.startswith(("/dev/shm/", "/dev/fd/"))
    return stat.S_ISCHR(status.st_mode) and os.major(status.st_rdev) == _VIDEO_DEVICE_MAJOR


SOURCE_TYPES: tuple[tuple[Callable[[str], bool], str], ...] = (
    (is_url, "network"),
    (_is_camera, "v4l2.capture"),
    (lambda name: name == "-", "raw"),
    (os.path.isdir, "directory"),
    (os.path.isfile, "files"),
    (os.path.lexists, "raw"),
)
"""A test of the source's name, and the module in this package whose `open_source(name, context)` opens it.

The first match wins.
"""


def open(
    source: SourceName = None,
    *,
    format: str | None = None,
    size: str | tuple[int, int] | None = None,
    fps: float | None = None,
    pace: float | None = None,
    live: bool = False,
    loop: bool = False,
    invert: bool | None = None,
    units: str | Radiometry | None = None,
    telemetry: str = "auto",
    allow_colour: bool = False,
    repair: bool = True,
    mask_overlays: bool = True,
    pose: str | os.PathLike[str] | None = None,
    fov: float | None = None,
    mount: str | tuple[float, float, float] | None = None,
    pose_offset: float = 0.0,
    pose_order: str | None = None,
    timing: Timing | None = None,
    on_idle: Callable[[], object] | None = None,
) -> Source:
    """Open a source of frames.

    Parameters
    ----------
    source
        A file, a list of files, a directory, a recording, a camera (`/dev/video0`, or its number), an RTSP
        or HTTP URL, `-` for standard input, or None for the simulated sea camera.
    format, size
        The pixel format and (width, height) of raw frames, such as `"y16"` and `(160, 120)`, or a camera's mode.
    fps
        The rate at which a file's frames were captured. It sets their times, not the speed of reading.
    pace
        Play a file as a camera, at this many frames per second.
    live
        A camera feeds the pipe: deliver its newest frame, and count the others as dropped.
    loop
        Repeat the simulated camera until the source is closed.
    invert
        True if the images are black-hot, False if they are white-hot, None to detect it in 8-bit images.
    units
        The meaning of the values: `"celsius"`, `"kelvin"`, `"decikelvin"`, `"centikelvin"` or `"SCALE,OFFSET"`.
    telemetry
        The position of a Boson's or Lepton's telemetry rows: `"auto"`, `"top"`, `"bottom"` or `"none"`.
    allow_colour
        Use the brightness of colour images, instead of identifying their palette.
    repair
        Replace dead and non-finite pixels.
    mask_overlays
        Detect on-screen graphics, and list them in `Frame.overlays`.
    pose
        A flight log, or a MAVLink connection. Poses in photos and in a video's `.SRT` need no option.
    fov, mount
        The horizontal field of view, and the camera's yaw, pitch and roll on the airframe, in degrees.
    pose_offset
        Seconds to add to a frame's time to get the time of its pose.
    pose_order
        `"lat,lon"` or `"lon,lat"`, for subtitles in which the order is ambiguous.
    timing
        The stall and reconnection timeouts of a live source.
    on_idle
        Called about twice per second, on the iterating thread, while no frame arrives.
    """
    options = SourceOptions(
        format=format and format.lower(),
        size=None if size is None else parse_size(size),
        fps=fps,
        pace=pace,
        live=live,
        loop=loop,
        invert=invert,
        units=None if units is None else parse_units(units),
        telemetry=telemetry,
        allow_colour=allow_colour,
        repair=repair,
        mask_overlays=mask_overlays,
        timing=timing or Timing(),
    )
    if loop and source is not None:
        raise InputError("`loop` repeats only the simulated camera; omit it, or name no source")
    pose_options = PoseOptions(
        pose=pose, fov=fov, mount=_parse_mount(mount), pose_offset=pose_offset, pose_order=pose_order
    )
    context = SourceContext(options, PoseProvider(pose_options), on_idle)
    try:
        return _create_source(_open_frames(source, context), context)
    except BaseException:
        context.close()
        raise


def _open_frames(source: SourceName, context: SourceContext) -> OpenedSource:
    if source is None:
        return import_module("irsight.sources.simulated").open_source("simulator", context)
    if not isinstance(source, str | int | os.PathLike):
        return import_module("irsight.sources.directory").open_paths(list(map(Path, source)), context)
    name = str(source) if isinstance(source, int) else os.fspath(source)
    if isinstance(source, int) or (re.fullmatch("[0-9]{1,3}", name) and not os.path.exists(name)):
        name = f"/dev/video{name}"
    for matches, module_name in SOURCE_TYPES:
        if matches(name):
            return import_module(f"irsight.sources.{module_name}").open_source(name, context)
    if re.search(r" ! \w*sink\b", name):
        raise InputError(
            "a GStreamer pipeline is not a source, as pip's OpenCV has no GStreamer; "
            "run it with gst-launch-1.0 into 'irsight run - --live', as docs/cameras.md shows"
        )
    # A URL with a mistyped scheme gets here.
    display_name = redact_url(name) if re.search(":.*[@=?]", name) else name
    raise InputError(f"{display_name or repr(name)}: no such file or directory; check the path")


def _parse_mount(mount: str | tuple[float, float, float] | None) -> tuple[float, float, float] | None:
    if not isinstance(mount, str):
        return mount
    try:
        yaw, pitch, roll = map(float, mount.split(","))
    except ValueError:
        raise InputError(f"`mount={mount}`: give YAW,PITCH,ROLL in degrees, such as 0,-90,0") from None
    return yaw, pitch, roll


def _create_source(opened: OpenedSource, context: SourceContext) -> Source:
    options, frames, is_live = context.options, opened.frames, opened.is_live
    if not is_live and (options.pace or options.live):
        frames, is_live = deliver_live(frames, context, options.pace), True
    if opened.is_preprocessed:
        options = replace(options, repair=False, invert=bool(options.invert))
    frames = preprocess_frames(context.pose_provider.attach(iter(frames)), options)
    return Source(frames, context, opened.name, options.pace or opened.fps, is_live)
