"""`.fff`, `.seq` and `.csq` files, which are FFF blocks end to end."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.media.flir.block import Block, BlockError, read_block
from irsight.media.flir.calibration import read_frame_rate
from irsight.media.formats import create_damage_error
from irsight.media.jpeg_ls import decode_jpeg_ls_images

_MAX_BATCH_FRAMES = 32
_MAX_BATCH_BYTES = 8_000_000
_SEARCH_BYTES = 1 << 16
_SIGNATURE = b"FFF\0"


def read_sequence_frame_rate(path: str) -> float | None:
    """Return the nominal frames per second of a sequence, if its first block states them."""
    with open(path, "rb") as file:
        try:
            return read_frame_rate(read_block(file, 0, path).camera_record)
        except BlockError:
            return None


def read_sequence_frames(path: str) -> Iterator[Frame]:
    """Yield every readable frame, with `utc` and `radiometry`. If any is unreadable, then raise `InputError`."""
    frame_count = damaged_count = reported_count = 0
    with open(path, "rb") as file:
        for frame in _decode_blocks(_iterate_blocks(file, path)):
            if frame is None:
                damaged_count += 1
                continue
            lost_count, reported_count = damaged_count - reported_count, damaged_count
            yield replace(frame, dropped=lost_count) if lost_count else frame
            frame_count += 1
    if reported_count:
        raise InputError(
            f"{path}: {damaged_count} of {damaged_count + frame_count} frames are damaged; copy the file again"
        )
    if damaged_count or not frame_count:
        raise create_damage_error(path, frame_count)


def _iterate_blocks(file: BinaryIO, name: str) -> Iterator[Block | None]:
    """Yield each block that has an image, and None for each unreadable part of the file."""
    offset, size, is_damaged = 0, os.fstat(file.fileno()).st_size, False
    while offset < size:
        try:
            block = read_block(file, offset, name)
        except (BlockError, InputError):
            offset, is_padding = _find_next_block(file, offset)
            if not (is_padding or is_damaged):
                yield None
            is_damaged = not is_padding
        else:
            if block.pixels is not None:
                yield block
            # A corrupt record length must not hide the blocks that follow.
            offset = (
                block.end if block.end <= size else _find_next_block(file, max(file.tell() - 1, offset))[0]
            )
            is_damaged = False


def _find_next_block(file: BinaryIO, offset: int) -> tuple[int, bool]:
    """Return the next signature's offset, or else the file size, and whether only zeros precede it."""
    is_padding = True
    while True:
        file.seek(offset)
        chunk = file.read(_SEARCH_BYTES)
        index = chunk.find(_SIGNATURE, 1)
        is_last = index >= 0 or len(chunk) < _SEARCH_BYTES
        length = index if index >= 0 else len(chunk) - (0 if is_last else len(_SIGNATURE))
        is_padding = is_padding and chunk.count(0, 0, length) == length
        offset += length
        if is_last:
            return offset, is_padding


def _decode_blocks(blocks: Iterator[Block | None]) -> Iterator[Frame | None]:
    """JPEG-LS images are decoded in batches, because starting the decoder costs as much as one frame."""
    batch: list[Block] = []
    batch_bytes = 0
    for block in blocks:
        if block and isinstance(block.pixels, bytes):
            batch.append(block)
            batch_bytes += len(block.pixels)
            if len(batch) < _MAX_BATCH_FRAMES and batch_bytes < _MAX_BATCH_BYTES:
                continue
        yield from _decode_batch(batch)
        batch, batch_bytes = [], 0
        if block is None:
            yield None
        elif isinstance(block.pixels, np.ndarray):
            yield block.create_frame(block.pixels)
    yield from _decode_batch(batch)


def _decode_batch(batch: list[Block]) -> Iterator[Frame | None]:
    images = [block.pixels for block in batch if isinstance(block.pixels, bytes)]
    for block, counts in zip(batch, decode_jpeg_ls_images(images), strict=True):
        yield None if counts is None else block.create_frame(counts)
