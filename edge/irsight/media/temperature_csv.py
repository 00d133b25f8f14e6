"""Temperatures as text: the CSV exports of FLIR Tools, and the serial output of MLX90640 sketches.

A frame is a block of rows, or the 768 values of an MLX90640 on one line. Title rows, row labels and row and
column numbers are skipped.
"""

import logging
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, islice

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import ABSOLUTE_ZERO, CELSIUS, MAX_SIDE, MIN_SIDE, Frame, Radiometry

_log = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 32 * MAX_SIDE
MAX_TITLE_LINES = 200
_MLX_HEIGHT, _MLX_WIDTH = 24, 32
_MLX_PIXELS = _MLX_HEIGHT * _MLX_WIDTH
_MAX_UNLABELLED_CELSIUS = 150
"""Without a stated unit, a higher median may as well be kelvin or counts."""
_UNITS = (
    (re.compile(r"fahrenheit|[°º\ufffd(\[]\s?F\b|\bdeg\.? ?F\b", re.I), Radiometry(5 / 9, -160 / 9)),
    (re.compile(r"kelvin|[(\[]K[)\]]", re.I), Radiometry(1.0, ABSOLUTE_ZERO)),
    (re.compile(r"celsius|[°º\ufffd(\[]\s?C\b|\bdeg\.? ?C\b", re.I), CELSIUS),
)
_QUOTED_DECIMAL_COMMA = re.compile(r'"\s*([-+]?\d+),(\d+)\s*"')
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")


def is_temperature_csv(path: str) -> bool:
    """Whether a text file has a row of at least 16 numbers among its first lines."""
    try:
        return any(_is_data_row(cells) for _, cells in islice(_read_rows(path), MAX_TITLE_LINES))
    except (InputError, OSError):
        return False


def read_csv_frames(path: str, has_units: bool = False) -> Iterator[Frame]:
    """Yield float32 frames with their `radiometry`. `has_units` says that the caller knows the unit."""
    titles: list[str] = []
    shape, radiometry = None, None
    for line_number, image, utc in _read_images(path, titles):
        if shape is None:
            _reject_split_decimals(image, path)
            shape, radiometry = image.shape, None if has_units else _select_radiometry(image, titles, path)
        if image.shape != shape:
            raise InputError(
                f"{path}:{line_number}: the frame has {image.shape[1]}x{image.shape[0]} values, not "
                f"{shape[1]}x{shape[0]}, so the file is truncated or damaged; export it again"
            )
        yield Frame(image, utc=utc, radiometry=radiometry)
    if shape is None:
        raise InputError(
            f"{path}: no table of temperatures; export at least {MIN_SIDE} rows of {MIN_SIDE} values"
        )


def _read_rows(path: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and cells, with decimal commas replaced and without trailing empty cells."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for line_number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
            if "\0" in line:
                raise InputError(f"{path}: not UTF-8 text (it may be UTF-16); save it as CSV in UTF-8")
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{path}:{line_number}: the line is too long; export one image row per line")
            if '"' in line:
                line = _QUOTED_DECIMAL_COMMA.sub(r"\1.\2", line).replace('"', "")
            line = line.replace("\u2212", "-").rstrip().rstrip(",;] \t").lstrip("[ ")
            separator = next((each for each in ";\t" if line.count(each) >= MIN_SIDE - 1), None)
            if separator and ", " not in line and ",\t" not in line:
                yield line_number, line.replace(",", ".").split(separator)
            elif line.count(",") >= MIN_SIDE - 1 and (
                ", " in line or line.count(" ") < MIN_SIDE - 1 or "." in line
            ):
                yield line_number, line.split(",")
            else:
                yield line_number, line.replace(",", ".").split()


def _is_data_row(cells: list[str]) -> bool:
    if len(cells) < MIN_SIDE:
        return False
    sample = cells[:: len(cells) // MIN_SIDE]
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in sample) > len(sample)


def _parse_values(cells: list[str], location: str) -> np.ndarray:
    try:
        values = np.array([cell if cell.strip() else "nan" for cell in cells], np.float64)
    except ValueError as error:
        raise InputError(f"{location}: {error}; export the file again") from None
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _parse_utc(cell: str) -> float | None:
    """Read a date and time, or seconds since the epoch."""
    try:
        if _NUMBER.fullmatch(cell):
            return float(cell) if 1e9 < float(cell) < 1e10 else None
        return datetime.fromisoformat(cell.strip().replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _are_indices(values: np.ndarray) -> bool:
    return bool(values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values))))


def _measure_difference(values: np.ndarray, lag: int) -> float:
    with np.errstate(all="ignore"):
        return float(np.median(np.nan_to_num(np.abs(values[..., lag:] - values[..., :-lag]))))


def _read_images(path: str, titles: list[str]) -> Iterator[tuple[int, np.ndarray, float | None]]:
    """Yield each image with its last line number and its time. The title rows are appended to `titles`."""
    rows: list[np.ndarray] = []
    width = last_line_number = row_spacing = 0
    is_mlx_line = is_mlx_stack = False
    for line_number, cells in chain(_read_rows(path), [(0, ["end"])]):
        location = f"{path}:{line_number}"
        if not _is_data_row(cells):
            if cells and all(_NUMBER.fullmatch(cell) for cell in cells) and width:
                raise InputError(f"{location}: the row is truncated; export the file again")
            # Some programs write a blank line after every row.
            if rows and (cells or (len(rows) > 1 and line_number - last_line_number >= row_spacing)):
                yield line_number or last_line_number, _stack_rows(rows), None
                rows = []
            if not width:
                if line_number > MAX_TITLE_LINES:
                    return
                titles.append(" ".join(cells)[:200])
            continue
        row_spacing, last_line_number = line_number - last_line_number, line_number
        if not rows and _are_indices(_parse_values(cells[1:], location)):
            continue
        if not width:
            width = len(cells)
            is_mlx_line = _is_mlx_line(cells, location)
        if len(cells) != width:
            raise InputError(
                f"{location}: the row has {len(cells)} cells, not {width}, so the file is truncated or damaged; "
                "export it again"
            )
        if is_mlx_line:
            image = _parse_values(cells[-_MLX_PIXELS:], location).reshape(_MLX_HEIGHT, _MLX_WIDTH)
            yield line_number, image, _parse_utc(cells[0]) if width > _MLX_PIXELS else None
            continue
        if len(rows) >= MIN_SIDE and cells[0].strip().lower().startswith("frame"):
            yield line_number - 1, _stack_rows(rows), None
            rows = []
        # The first cell may be a label.
        rows.append(_parse_values([cells[0] if _NUMBER.fullmatch(cells[0]) else "", *cells[1:]], location))
        # A sketch may print its frames with no line between them.
        is_mlx_stack = is_mlx_stack or (len(rows[0]) == _MLX_WIDTH and len(rows) == 2 * _MLX_HEIGHT)
        while is_mlx_stack and len(rows) >= _MLX_HEIGHT:
            yield line_number, _stack_rows(rows[:_MLX_HEIGHT]), None
            rows = rows[_MLX_HEIGHT:]
        if len(rows) > MAX_SIDE or width > MAX_SIDE + 1:
            raise InputError(f"{location}: the frame is too large; each side must be at most {MAX_SIDE}")


def _is_mlx_line(cells: list[str], location: str) -> bool:
    """Tell a whole 32x24 frame, after up to 3 other cells, from one row of an image 768 pixels wide."""
    if not _MLX_PIXELS <= len(cells) <= _MLX_PIXELS + 3:
        return False
    values = _parse_values(cells[-_MLX_PIXELS:], location)
    return _measure_difference(values, _MLX_WIDTH) <= 1.2 * _measure_difference(values, _MLX_WIDTH // 2)


def _stack_rows(rows: list[np.ndarray]) -> np.ndarray:
    image = np.stack(rows)
    has_labels = np.isnan(image[:, 0]).all() or (len(image) >= MIN_SIDE and _are_indices(image[:, 0]))
    return image[:, 1:].copy() if has_labels else image


def _reject_split_decimals(image: np.ndarray, path: str) -> None:
    """With a comma as both separator and decimal mark, integer parts alternate with fractions."""
    if (image == np.rint(image)).all() and image.shape[1] % 2 == 0:
        integers, fractions = image[:, ::2], image[:, 1::2]
        if _measure_difference(fractions, 1) > 3 * _measure_difference(integers, 1) + 1:
            raise InputError(f"{path}: commas are both separator and decimal mark; export it with semicolons")


def _select_radiometry(image: np.ndarray, titles: list[str], path: str) -> Radiometry | None:
    title = "\n".join(titles)
    # The last mention is the nearest to the table; earlier ones belong to parameters such as air temperature.
    mentions = [(match.start(), unit) for pattern, unit in _UNITS for match in pattern.finditer(title)]
    if mentions:
        return max(mentions, key=lambda mention: mention[0])[1]
    if np.median(np.nan_to_num(image)) <= _MAX_UNLABELLED_CELSIUS:
        return CELSIUS
    _log.warning("%s: the values may not be Celsius; set `units` to get temperatures", path)
    return None
