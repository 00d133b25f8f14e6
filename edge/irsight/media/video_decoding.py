"""Decoders of video files. Each yields (image, timestamp in seconds), and skips what cannot be decoded.

8-bit YUV is read as its luma plane, because conversion to BGR is slower and rounds differently on x86 and ARM.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import validate_size
from irsight.media.colour import IntensityConverter, is_coloured
from irsight.media.opencv import GREY_16_TAG, get_frame_rate, get_pixel_format_tag, import_cv2

TimedImages = Iterator[tuple[np.ndarray, float]]

_GREY_8_TAG = b"Y800"
_PLANAR_8_TAGS = (b"I420", b"Y42B", b"444P", b"Y41B", b"YUV9", b"440P", b"NV12", b"NV21")
_FULL_FROM_LIMITED = np.clip(((np.arange(256) - 16) * 510 + 219) // 438, 0, 255).astype(np.uint8)
_RANGE_PROBE_FRAMES = 30
_MIN_RETRIES, _MAX_RETRIES = 256, 100_000
_MAX_LUMA_STEP, _MAX_LUMA_DRIFT = 2, 10
"""Mean changes of the luma quantiles, since the previous frame and the last check, that may be a new palette."""


def _is_high_depth(tag: bytes) -> bool:
    # Such tags are a letter, a digit, a layout and the bit count; reversed for big-endian formats.
    return any(
        (t[:2] in (b"Y1", b"Y2", b"Y3", b"Y4", b"G3", b"G4") and 8 < t[3] <= 32)
        or (t[:3] in (b"RGB", b"BGR", b"RBA", b"BRA") and t[3] in (48, 64))
        for t in (tag, tag[::-1])
    )


class _Capture:
    """A `cv2.VideoCapture` that continues after a corrupt packet, which OpenCV reports as the end of the file."""

    def __init__(self, path: str, convert: bool) -> None:
        cv2 = import_cv2()
        with open(path, "rb") as file:
            # An absolute path cannot be taken for a protocol. OpenCV cannot take a name that is not UTF-8.
            location = os.path.abspath(path)
            location = location if location.isprintable() else f"/dev/fd/{file.fileno()}"
            self.handle: Any = cv2.VideoCapture(
                location, cv2.CAP_FFMPEG, [cv2.CAP_PROP_CONVERT_RGB, int(convert)]
            )
        if not self.handle.isOpened():
            raise InputError(f"{path}: truncated, or not a video that FFmpeg reads; copy or convert it again")
        self.handle.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.declared_count = max(int(self.handle.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self.frame_count = self.error_count = 0

    def grab_frame(self) -> bool:
        """Decode the next frame. Return False at the end of the file."""
        for failure_count in range(
            min(max(self.declared_count - self.frame_count, _MIN_RETRIES), _MAX_RETRIES)
        ):
            if self.handle.grab():
                self.frame_count += 1
                self.error_count += failure_count
                return True
        return False

    def read_images(self) -> TimedImages:
        position = import_cv2().CAP_PROP_POS_MSEC
        try:
            while self.grab_frame():
                if (image := self.handle.retrieve()[1]) is not None:
                    yield image, self.handle.get(position) / 1000
        finally:
            self.handle.release()


class VideoDecoder:
    """An opened video file, which `decode_images` reads once."""

    def __init__(self, path: str) -> None:
        cv2 = import_cv2()
        self._path = path
        self._bgr_capture = self._capture = _Capture(path, convert=True)
        handle = self._capture.handle
        self._size = int(handle.get(cv2.CAP_PROP_FRAME_WIDTH)), int(handle.get(cv2.CAP_PROP_FRAME_HEIGHT))
        validate_size(*self._size, path)
        self._tag = get_pixel_format_tag(handle)
        self.fps = get_frame_rate(handle)
        self.declared_count = self._capture.declared_count
        """The number of frames that the container states or implies; 0 if it does neither."""

    @property
    def error_count(self) -> int:
        """The number of packets that could not be decoded before the latest image."""
        return self._capture.error_count

    def decode_images(self, converter: IntensityConverter, is_paced: bool) -> TimedImages:
        """Yield (height, width) intensity images. `is_paced` trades total time for an even time per frame."""
        if self._tag in (GREY_16_TAG, _GREY_8_TAG):
            self._bgr_capture.handle.release()
            self._capture = _Capture(self._path, convert=False)
            return self._capture.read_images()
        if self._tag in _PLANAR_8_TAGS:
            self._capture = _Capture(self._path, convert=False)
            return self._decode_luma(converter, is_paced)
        if _is_high_depth(self._tag):
            return self._decode_with_ffmpeg()
        return ((converter.convert(bgr, self._path), time) for bgr, time in self._capture.read_images())

    def _retrieve_bgr(self) -> np.ndarray | None:
        """Return the current frame in colour. OpenCV has no chroma without BGR, so this is a second decoder."""
        self._synchronise_bgr_capture()
        return self._bgr_capture.handle.retrieve()[1]

    def _synchronise_bgr_capture(self) -> None:
        while self._bgr_capture.frame_count < self._capture.frame_count and self._bgr_capture.grab_frame():
            pass

    def _decode_luma(self, converter: IntensityConverter, is_paced: bool) -> TimedImages:
        """Yield luma at full range, or intensity while the video is in false colour.

        OpenCV does not report whether luma spans 16-235 or 0-255, so it is compared with BGR until a frame has
        the contrast to tell. After that, colour is checked when luma changes, as it does with the palette.
        """
        cv2 = import_cv2()
        probe_count, is_limited, is_colour = _RANGE_PROBE_FRAMES, True, False
        step_y, step_x = (max(side // 24, 1) | 1 for side in self._size[::-1])
        previous = checked = None
        for luma, time in self._capture.read_images():
            quantiles = np.sort(luma[::step_y, ::step_x], axis=None, kind="stable")
            has_changed = not converter.allow_colour and (
                checked is None
                or cv2.norm(quantiles, previous, cv2.NORM_L1) > _MAX_LUMA_STEP * len(quantiles)
                or cv2.norm(quantiles, checked, cv2.NORM_L1) > _MAX_LUMA_DRIFT * len(quantiles)
            )
            previous = quantiles
            if is_paced:
                self._synchronise_bgr_capture()
            if (probe_count or is_colour or has_changed) and (bgr := self._retrieve_bgr()) is not None:
                checked, is_colour = quantiles, not converter.allow_colour and is_coloured(bgr)
                if is_colour:
                    yield converter.convert(bgr, self._path), time
                    continue
                if probe_count:
                    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
                    limited_error = cv2.norm(grey, cv2.LUT(luma, _FULL_FROM_LIMITED), cv2.NORM_L1) / luma.size
                    full_error = cv2.norm(grey, luma, cv2.NORM_L1) / luma.size
                    is_decided = abs(limited_error - full_error) > 2
                    is_limited = limited_error < full_error if is_decided else is_limited
                    probe_count = 0 if is_decided and grey.any() else probe_count - 1
            yield (cv2.LUT(luma, _FULL_FROM_LIMITED, dst=luma) if is_limited else luma), time

    def _decode_with_ffmpeg(self) -> TimedImages:
        """Read the formats above 8 bits other than little-endian grey, which OpenCV would reduce to 8 bits."""
        self._bgr_capture.handle.release()
        if not shutil.which("ffmpeg"):
            raise InputError(
                f"{self._path}: OpenCV would reduce this video to 8 bits; install ffmpeg, "
                "or convert it elsewhere with: ffmpeg -i IN -c:v ffv1 -pix_fmt gray16le OUT.mkv"
            )
        command = ["ffmpeg", "-nostdin", "-v", "quiet", "-i", os.path.abspath(self._path), "-map", "0:v:0"]
        command += [
            "-vsync",
            "0",
            "-sws_flags",
            "+bitexact+accurate_rnd",
            "-pix_fmt",
            "gray16le",
            "-f",
            "rawvideo",
            "-",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
            while True:
                image = np.empty(self._size[::-1], "<u2")
                if process.stdout.readinto(image) < image.nbytes:  # type: ignore[union-attr]
                    break
                yield image, 0.0
        if process.returncode:
            raise InputError(
                f"{self._path}: ffmpeg could not decode the video; copy it again, or re-encode it"
            )
