"""Synchronisation of frames with a recorded flight log."""

import logging
from pathlib import Path

from irsight.core.frame import DEFAULT_FPS, Frame
from irsight.core.pose import Pose
from irsight.pose.csv_log import read_csv_log
from irsight.pose.flight_log import MIN_UNIX_TIME
from irsight.pose.mavlink import read_tlog
from irsight.pose.options import PHOTO_SUFFIXES, PoseOptions
from irsight.pose.photo import read_photo_settings
from irsight.pose.srt import read_srt
from irsight.pose.warning_log import WarningLog
from irsight.utils.directories import convert_os_error

log = logging.getLogger(__name__)


class LogReader:
    """Reads the `.tlog`, `.srt` or CSV file at `path`, and finds each frame's pose in it."""

    def __init__(self, path: Path, options: PoseOptions) -> None:
        self._path, self._options, self._warnings = path, options, WarningLog(log)
        try:
            match path.suffix.lower():
                case ".tlog":
                    self._flight_log = read_tlog(path)
                case ".srt":
                    self._flight_log = read_srt(path, options.pose_order)
                case _:
                    self._flight_log = read_csv_log(path, options.mount is not None)
        except OSError as error:
            raise convert_os_error(path, error) from None
        self._has_fix = self._flight_log.has_fix()
        if not self._has_fix:
            log.warning("%s: has no position or no GPS fix, so frames have no pose", path)

    def find_pose(self, frame: Frame) -> Pose | None:
        """Return the pose at the frame's time, index or file name, whichever the log is keyed by."""
        if not self._has_fix:
            return None
        options, flight_log, fov = self._options, self._flight_log, self._options.fov
        utc = frame.utc if frame.arrival is None else None  # paced playback stamps frames with the present
        if frame.pose is not None:
            utc, fov = utc or frame.pose.utc or frame.pose.local_time, fov or frame.pose.fov
        elif frame.still and frame.source.lower().endswith(PHOTO_SUFFIXES) and Path(frame.source).is_file():
            local_time, photo_fov = read_photo_settings(Path(frame.source), frame.image)
            utc, fov = utc or local_time, fov or photo_fov
        if flight_log.key == "file":
            name = Path(frame.source.lower())
            if (time := flight_log.file_times.get(name.name, flight_log.file_times.get(name.stem))) is None:
                self._warnings.warn_once(
                    "%s: has no row for %s, so that frame has no pose", self._path, name.name
                )
                return None
        elif flight_log.key == "frame":
            time = frame.index / DEFAULT_FPS
        elif options.pose_offset > MIN_UNIX_TIME:
            time = frame.time + options.pose_offset
        elif utc is not None and flight_log.start_time > MIN_UNIX_TIME:
            time = utc + options.pose_offset
        else:
            time = flight_log.start_time + frame.time + options.pose_offset
        pose = flight_log.interpolate_pose(time, frame.image.shape, options.mount, fov)
        if pose is None:
            times, start_time = flight_log.positions.times, flight_log.start_time
            self._warnings.warn_once(
                "%s: has no fix or only a stale pose at %.1f s (frame %d); the log covers %.1f to %.1f s, "
                "and --pose-offset SECONDS aligns frames with it",
                *(self._path, time - start_time, frame.index, times[0] - start_time, times[-1] - start_time),
            )
        return pose
