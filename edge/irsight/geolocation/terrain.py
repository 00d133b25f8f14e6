"""An elevation model, read on demand through rasterio, and its intersection with rays."""

import math
import os
import threading
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np

from irsight.core.errors import InputError
from irsight.core.pose import Pose
from irsight.pose.geodesy import compute_offset, offset_coordinate

_BLOCK_SIZE = 256
_CACHED_BLOCK_COUNT = 64
_ANCHORS_PER_DEGREE = 200
_ANCHOR_BASELINE_M = 100.0
_MAX_SLOPE = 1.5
"""A ray advances as far as ground of this slope allows, so only a narrow, steeper ridge can be missed."""
_MAX_STEP_COUNT = 2000
_TOLERANCE_M = 0.02
_MIN_ELEVATION_M = -500.0
"""Lower values are voids that the file does not declare, such as -9999 and -32768."""
_FOOT_UNITS = ("ft", "foot", "feet", "us survey foot")


class Terrain:
    """A single-band GeoTIFF of elevations, in any coordinate reference system and of any size."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path = Path(path)
        try:
            import rasterio
        except ImportError:
            raise InputError(f"{path}: terrain needs rasterio; run: pip install 'irsight[terrain]'") from None
        if not path.is_file():
            raise InputError(f"{path}: no such file; give an elevation model as a GeoTIFF")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
                self._dataset = dataset = rasterio.open(path, driver="GTiff")
        except rasterio.errors.RasterioError:
            raise InputError(
                f"{path}: is not a readable GeoTIFF; export the elevation model as one"
            ) from None
        if dataset.crs is None or not (dataset.crs.is_geographic or dataset.crs.is_projected):
            raise InputError(
                f"{path}: has no coordinate reference system; export it as a georeferenced GeoTIFF"
            )
        if dataset.count > 2:
            raise InputError(
                f"{path}: has {dataset.count} bands, so it is an image; give a file of elevations"
            )
        unit_m = 0.3048 if (dataset.units[0] or "").lower() in _FOOT_UNITS else 1.0
        self._scale, self._offset = dataset.scales[0] * unit_m, dataset.offsets[0] * unit_m
        self._lock = threading.Lock()  # GDAL datasets are not thread-safe, and outputs have their own threads
        self._get_block = lru_cache(_CACHED_BLOCK_COUNT)(self._read_block)
        self._get_anchor = lru_cache(256)(self._compute_anchor)

    def get_elevation(self, lat: float, lon: float) -> float:
        """Return the bilinearly interpolated elevation in metres, or NaN where the model has none."""
        return self._interpolate(*self._linearise(lat, lon)[:2])

    def intersect_ray(
        self, pose: Pose, altitude_m: float, north: float, east: float, descent: float
    ) -> tuple[float, float] | None:
        """Intersect the ray from `pose`, at `altitude_m`, in the direction (north, east, descent).

        Return the ray's parameter at the first intersection, and the rate at which its clearance falls
        there (at most `descent`). Return None if the ray starts underground or leaves the model.
        """
        column, row, (column_n, row_n, column_e, row_e) = self._linearise(pose.lat, pose.lon)
        column_rate, row_rate = column_n * north + column_e * east, row_n * north + row_e * east
        max_rate = descent + _MAX_SLOPE * math.hypot(north, east)
        cell_step = 0.5 / max(math.hypot(column_rate, row_rate), 1e-9)

        def compute_clearance(depth: float) -> float:
            elevation = self._interpolate(column + depth * column_rate, row + depth * row_rate)
            return altitude_m - depth * descent - elevation

        near, near_clearance = 0.0, compute_clearance(0.0)
        for _ in range(_MAX_STEP_COUNT):
            if not near_clearance > 0:
                return None
            far = near + max(near_clearance / max_rate, min(cell_step, 2 * near_clearance / descent + 0.1))
            far_clearance = compute_clearance(far)
            if far_clearance <= 0:
                break
            near, near_clearance = far, far_clearance
        else:
            return None
        rate = (near_clearance - far_clearance) / (far - near)
        for _ in range(8):  # regula falsi
            depth = near + (far - near) * near_clearance / (near_clearance - far_clearance)
            clearance = compute_clearance(depth)
            if not abs(clearance) > _TOLERANCE_M:
                break
            if clearance > 0:
                near, near_clearance = depth, clearance
            else:
                far, far_clearance = depth, clearance
        return depth, min(max(rate, 0.2 * descent), descent)

    def _linearise(self, lat: float, lon: float) -> tuple[float, float, list[float]]:
        """Return the pixel (column, row) of a coordinate, and its derivatives per metre north and east."""
        anchor_lat = round(lat * _ANCHORS_PER_DEGREE) / _ANCHORS_PER_DEGREE
        anchor_lon = round(lon * _ANCHORS_PER_DEGREE) / _ANCHORS_PER_DEGREE
        (column, row), jacobian = self._get_anchor(anchor_lat, anchor_lon)
        north, east = compute_offset(anchor_lat, anchor_lon, lat, lon)
        column_n, row_n, column_e, row_e = jacobian
        return column + column_n * north + column_e * east, row + row_n * north + row_e * east, jacobian

    def _compute_anchor(self, lat: float, lon: float) -> tuple[list[float], list[float]]:
        from rasterio._err import CPLE_BaseError
        from rasterio.warp import transform

        offsets = (0, 0), (_ANCHOR_BASELINE_M, 0), (0, _ANCHOR_BASELINE_M)
        lats, lons = zip(*(offset_coordinate(lat, lon, *offset) for offset in offsets), strict=True)
        with self._lock:
            try:
                xs, ys = transform("EPSG:4326", self._dataset.crs, lons, lats)
            except CPLE_BaseError:  # the coordinate is outside the projection's domain
                return [math.nan] * 2, [math.nan] * 4
            inverse = np.reshape(~self._dataset.transform, (3, 3))
        pixels = (inverse @ np.array([xs, ys, [1, 1, 1]]))[:2].T - 0.5  # elevations apply at pixel centres
        return pixels[0].tolist(), ((pixels[1:] - pixels[0]) / _ANCHOR_BASELINE_M).ravel().tolist()

    def _interpolate(self, column: float, row: float) -> float:
        if not (0 <= column < 2**31 and 0 <= row < 2**31):
            return math.nan
        left, top = int(column), int(row)
        block = self._get_block(left // _BLOCK_SIZE, top // _BLOCK_SIZE)
        index = top % _BLOCK_SIZE * (_BLOCK_SIZE + 1) + left % _BLOCK_SIZE
        lower_index, fraction = index + _BLOCK_SIZE + 1, column - left
        upper = block[index] + (block[index + 1] - block[index]) * fraction
        lower = block[lower_index] + (block[lower_index + 1] - block[lower_index]) * fraction
        return upper + (lower - upper) * (row - top)

    def _read_block(self, block_column: int, block_row: int) -> memoryview:
        """Return a block's elevations, flattened, with one extra row and column and NaN for no data."""
        from rasterio.errors import RasterioError

        left, top = block_column * _BLOCK_SIZE, block_row * _BLOCK_SIZE
        block = np.full((_BLOCK_SIZE + 1, _BLOCK_SIZE + 1), np.nan, np.float32)
        with self._lock:
            if left < self._dataset.width and top < self._dataset.height:
                window = (top, top + _BLOCK_SIZE + 1), (left, left + _BLOCK_SIZE + 1)
                try:
                    values = self._dataset.read(1, window=window, masked=True, out_dtype=np.float32)
                except RasterioError:
                    raise InputError(f"{self.path}: is truncated or corrupt; copy it again") from None
                block[: values.shape[0], : values.shape[1]] = (
                    values.filled(np.nan) * self._scale + self._offset
                )
        block[block < _MIN_ELEVATION_M] = np.nan
        return block.ravel().data
