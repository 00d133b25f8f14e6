"""Attaches poses to the frames of a source."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.core.pose import Pose
from irsight.pose.options import PHOTO_SUFFIXES, PoseOptions

if TYPE_CHECKING:
    from irsight.pose.mavlink_link import MavlinkLink

log = logging.getLogger(__name__)

LOG_SUFFIXES = (".tlog", ".csv", ".tsv", ".txt", ".srt")
_LINK_START_TIMEOUT_S = 3.0
PoseFinder = Callable[[Frame], Pose | None]


class PoseProvider:
    """Opens `options.pose`, if any, for one source. The readers are imported on use, to keep start-up short."""

    def __init__(self, options: PoseOptions | None = None, clock: Callable[[], float] = monotonic) -> None:
        self._options = options = options or PoseOptions()
        self._clock, self._start_time = clock, clock()
        self._had_pose: bool | None = None
        self._link: MavlinkLink | None = None
        self._find_external_pose: PoseFinder | None = None
        if options.pose is None:
            return
        address = os.fspath(options.pose)
        if address.lower().endswith(LOG_SUFFIXES) or os.path.isfile(address):
            from irsight.pose.log_reader import LogReader

            self._find_external_pose = LogReader(Path(address), options).find_pose
        else:
            from irsight.pose import mavlink_link

            self._link = mavlink_link.MavlinkLink(address, clock)
            self._find_external_pose = self._find_live_pose

    def attach(self, frames: Iterator[Frame], path: Path | None = None) -> Iterator[Frame]:
        """Return `frames` with their `pose`.

        With `path`, `frames` are those of that file, timed from its start, and get the poses of its
        metadata or subtitles. Without it, they are the whole source's, and get those of `options.pose`.
        """
        if path is not None:
            find_pose = self._open_embedded_poses(path)
        else:
            find_pose = self._find_external_pose or (self._replace_fov if self._options.fov else None)
        return frames if find_pose is None else _replace_poses(frames, find_pose)

    def close(self) -> None:
        """Close a live connection."""
        if self._link is not None:
            self._link.close()

    def _open_embedded_poses(self, path: Path) -> PoseFinder | None:
        options = self._options
        if path.suffix.lower() in PHOTO_SUFFIXES:
            from irsight.pose.photo import read_photo_pose

            return lambda frame: read_photo_pose(path, frame.image, options.fov) or frame.pose
        subtitles = next(filter(os.path.isfile, map(path.with_suffix, (".SRT", ".srt", ".Srt"))), None)
        if subtitles is None or options.pose is not None:
            return None
        from irsight.pose.log_reader import LogReader

        try:
            return LogReader(subtitles, options).find_pose
        except InputError as error:
            log.warning("%s", error)
            return None

    def _replace_fov(self, frame: Frame) -> Pose | None:
        pose, fov = frame.pose, self._options.fov
        return pose if pose is None or pose.fov == fov else replace(pose, fov=fov)

    def _find_live_pose(self, frame: Frame) -> Pose | None:
        assert self._link is not None
        options, time = self._options, self._clock() if frame.arrival is None else frame.arrival
        pose = self._link.interpolate_pose(
            time + options.pose_offset, frame.image.shape, options.mount, options.fov
        )
        has_pose = pose is not None
        if has_pose != self._had_pose and (
            has_pose or self._had_pose or time - self._start_time > _LINK_START_TIMEOUT_S
        ):
            self._had_pose = has_pose
            if has_pose:
                log.info("%s: receiving positions", options.pose)
            else:
                log.warning(
                    "%s: the link is down or has no GPS fix; frames have no pose until it returns",
                    options.pose,
                )
        return pose


def _replace_poses(frames: Iterator[Frame], find_pose: PoseFinder) -> Iterator[Frame]:
    try:
        for frame in frames:
            pose = find_pose(frame)
            yield frame if pose is frame.pose else replace(frame, pose=pose)
    finally:
        if close := getattr(frames, "close", None):
            close()
