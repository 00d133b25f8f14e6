"""What is done to each delivered frame: units, dead pixels, polarity and on-screen graphics."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import ABSOLUTE_ZERO, Frame
from irsight.imaging.dead_pixels import StuckPixelCorrector, fill_invalid
from irsight.imaging.overlay import OverlayDetector
from irsight.imaging.polarity import PolarityDetector
from irsight.sources.continuity import mark_numbering_gaps
from irsight.sources.options import SourceOptions
from irsight.sources.source import Frames

_log = logging.getLogger(__name__)


def preprocess_frames(frames: Iterable[Frame], options: SourceOptions) -> Frames:
    """Yield the frames with the corrections that `options` enable."""
    frames = mark_numbering_gaps(frames)
    if options.units:
        frames = _apply_units(frames, options)
    if options.repair:
        frames = _repair_dead_pixels(frames)
    if options.invert is not False:
        frames = _invert_all(frames) if options.invert else _invert_black_hot(frames)
    yield from _find_overlays(frames) if options.mask_overlays else frames


def _is_rendered(frame: Frame) -> bool:
    """Whether the image has been through a camera's display processing, unlike counts and temperatures."""
    return frame.image.dtype.char == "B" and frame.radiometry is None


def _apply_units(frames: Iterable[Frame], options: SourceOptions) -> Frames:
    is_kelvin = options.units is not None and options.units.offset == ABSOLUTE_ZERO
    for frame in frames:
        if is_kelvin and frame.image.dtype == np.uint8:
            raise InputError(f"{frame.source}: 8-bit frames cannot hold kelvin; omit `units`")
        yield replace(frame, radiometry=options.units)


def _repair_dead_pixels(frames: Iterable[Frame]) -> Frames:
    stuck_pixels, has_warned = StuckPixelCorrector(), False
    for frame in frames:
        image = fill_invalid(frame.image, frame.radiometry)
        if image is not frame.image:
            is_empty = not image.any()  # No pixel had a value, so the zeros are not temperatures.
            if is_empty and not has_warned:
                _log.warning("%s: frame %d has no valid pixel; check the source", frame.source, frame.index)
                has_warned = True
            frame = replace(frame, image=image, radiometry=None if is_empty else frame.radiometry)
        stuck_pixels.repair(image)
        yield frame


def _invert_all(frames: Iterable[Frame]) -> Frames:
    has_warned = False
    for frame in frames:
        if frame.is_sensor_data:
            if not has_warned:
                _log.warning("%s: `invert` is ignored, as the file holds the sensor's data", frame.source)
                has_warned = True
            yield frame
        elif frame.radiometry:
            raise InputError(f"{frame.source}: temperatures are never black-hot; omit `invert`")
        else:
            yield replace(frame, image=-frame.image if frame.image.dtype.kind == "f" else ~frame.image)


def _invert_black_hot(frames: Iterable[Frame]) -> Frames:
    detector, was_black_hot = PolarityDetector(), False
    for frame in frames:
        is_black_hot = _is_rendered(frame) and (
            frame.is_tagged_black_hot or detector.detect_black_hot(frame.image, frame.still, frame.cut)
        )
        if is_black_hot and not was_black_hot:
            _log.warning(
                "%s: black-hot from frame %d, so the polarity is inverted; `invert=False` overrides this",
                frame.source,
                frame.index,
            )
        elif was_black_hot and not is_black_hot:
            _log.warning("%s: white-hot from frame %d", frame.source, frame.index)
        was_black_hot = is_black_hot
        yield replace(frame, image=~frame.image) if is_black_hot else frame


def _find_overlays(frames: Iterable[Frame]) -> Frames:
    detector, shape, has_logged = None, None, False
    for frame in frames:
        if frame.cut or frame.skips_frames or frame.image.shape != shape:
            detector, shape = None, frame.image.shape
        if _is_rendered(frame) and not frame.skips_frames:
            if detector is None:
                detector = OverlayDetector(frame.image)
            elif regions := detector.find_regions(frame.image):
                if not has_logged:
                    _log.info(
                        "%s: on-screen graphics are masked; `mask_overlays=False` keeps them", frame.source
                    )
                    has_logged = True
                frame = replace(frame, overlays=regions)
        yield frame
