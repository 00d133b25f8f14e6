"""Kernels of `irsight.tracking.background_model`. They use plain float32, so x86 and ARM agree exactly."""

import numpy as np

from irsight_export.kernels.abi import F32_1, F32_2, F64_1, U8_1, U8_2, inline, kernel

SAMPLE_COUNT = 40
"""The statistics use about this many rows and columns."""
MIN_EDGE_GRADIENT = 16.0
MIN_EDGE_COUNT = 12
THRESHOLD_DEVIATIONS, MIN_THRESHOLD = 3.5, 7.0
"""A pixel is foreground beyond this many mean absolute deviations, and at least this many grey levels."""
MAX_RESIDUAL = 24.0
"""Clipping the residual makes the mean follow the temporal median, so passing targets barely move it."""


@inline
def _fit_gain(image: U8_2, mean: F32_2, foreground: U8_2, stride: int) -> tuple[float, float]:
    """Match the mean and variance of `mean` to the image's, over the previous frame's background pixels."""
    count, image_sum, image_squares, mean_sum, mean_squares = 1e-9, 0.0, 0.0, 0.0, 0.0
    for row in range(image.shape[0] // stride):
        for column in range(image.shape[1] // stride):
            y, x = row * stride, column * stride + row % stride
            if not foreground[y, x]:
                value, expected = np.float64(image[y, x]), np.float64(mean[y, x])
                count += 1
                image_sum, image_squares = image_sum + value, image_squares + value * value
                mean_sum, mean_squares = mean_sum + expected, mean_squares + expected * expected
    image_variance = max(image_squares - image_sum * image_sum / count, 0.0) + count
    gain = np.sqrt(image_variance / (max(mean_squares - mean_sum * mean_sum / count, 0.0) + count))
    return gain, (image_sum - gain * mean_sum) / count


@kernel
def compare_background(image: U8_2, mean: F32_2, foreground: U8_2, fit: F64_1) -> None:
    """Write the gain and offset that map `mean` to `image`, and the fraction of its edges that have moved.

    The fraction is 1 if there are too few edges to tell. This is scalar code over a sparse grid.
    """
    height, width = image.shape
    stride = max(min(height, width) // SAMPLE_COUNT, 1)
    gain, offset = _fit_gain(image, mean, foreground, stride)
    edge_count, moved_count = 0, 0
    for row in range((height - 2) // stride):
        for column in range((width - 2) // stride):
            y, x = row * stride + 1, column * stride + row % stride + 1
            gradient = gain * (abs(mean[y, x + 1] - mean[y, x - 1]) + abs(mean[y + 1, x] - mean[y - 1, x]))
            if gradient > MIN_EDGE_GRADIENT:
                edge_count += 1
                moved_count += abs(image[y, x] - gain * mean[y, x] - offset) > 0.5 * gradient
    fit[0], fit[1], fit[2] = gain, offset, moved_count / edge_count if edge_count >= MIN_EDGE_COUNT else 1.0


@inline
def _update_row(
    row: U8_1, is_frozen: U8_1, fit: F64_1, rate: np.float32, mean: F32_1, deviation: F32_1, foreground: U8_1
) -> None:
    gain, offset, limit = np.float32(fit[0]), np.float32(fit[1]), np.float32(MAX_RESIDUAL)
    for x in range(len(row)):
        predicted = gain * mean[x] + offset
        residual = np.float32(row[x]) - predicted
        threshold = np.float32(THRESHOLD_DEVIATIONS) * deviation[x]
        threshold = threshold if threshold > np.float32(MIN_THRESHOLD) else np.float32(MIN_THRESHOLD)
        magnitude = abs(residual)
        foreground[x] = magnitude > threshold
        weight = np.float32(0) if is_frozen[x] else rate
        clipped = residual if residual < limit else limit
        clipped = clipped if clipped > -limit else -limit
        # Frozen pixels still follow the gain, so that the whole model stays one affine map from the scene.
        mean[x] += rate * (predicted - mean[x]) + weight * clipped
        deviation[x] += weight * ((magnitude if magnitude < threshold else threshold) - deviation[x])


@kernel
def update_background(
    image: U8_2, is_frozen: U8_2, fit: F64_1, rate: float, mean: F32_2, deviation: F32_2, foreground: U8_2
) -> None:
    """Classify each pixel as foreground (1) or not, and move `mean` and `deviation` towards it by `rate`."""
    for y in range(len(image)):
        _update_row(image[y], is_frozen[y], fit, np.float32(rate), mean[y], deviation[y], foreground[y])


@inline
def _get_pixel_bounds(box: F32_1, scale: float, mask: U8_2) -> tuple[int, int, int, int]:
    height, width = mask.shape
    left, top = min(max(int(box[0] * scale), 0), width - 1), min(max(int(box[1] * scale), 0), height - 1)
    right = min(max(int((box[0] + box[2]) * scale + 0.999), left + 1), width)
    return left, top, right, min(max(int((box[1] + box[3]) * scale + 0.999), top + 1), height)


@kernel
def fill_boxes(boxes: F32_2, scale: float, mask: U8_2) -> None:
    """Set `mask` to 1 inside each box, whose coordinates are multiplied by `scale`."""
    for i in range(len(boxes)):
        left, top, right, bottom = _get_pixel_bounds(boxes[i], scale, mask)
        for y in range(top, bottom):
            row = mask[y, left:right]
            for x in range(len(row)):
                row[x] = 1


@kernel
def measure_coverage(boxes: F32_2, scale: float, mask: U8_2, coverage: F32_1) -> None:
    """Write the mean of `mask` inside each box, whose coordinates are multiplied by `scale`."""
    for i in range(len(boxes)):
        left, top, right, bottom = _get_pixel_bounds(boxes[i], scale, mask)
        total = np.int32(0)
        for y in range(top, bottom):
            row = mask[y, left:right]
            for x in range(len(row)):
                total = np.int32(total + row[x])
        coverage[i] = total / ((right - left) * (bottom - top))


@kernel
def count_cell_pixels(mask: U8_2, cell_size: int, column_sums: U8_1, counts: U8_2) -> None:
    """Write the sum of `mask` over each square cell, saturated at 255. `cell_size` is at most 255."""
    height, width = mask.shape
    for row in range(len(counts)):
        for x in range(width):
            column_sums[x] = 0
        for y in range(row * cell_size, min((row + 1) * cell_size, height)):
            for x in range(width):
                column_sums[x] = np.uint8(column_sums[x] + mask[y, x])
        for column in range(counts.shape[1]):
            total = 0
            for x in range(column * cell_size, min((column + 1) * cell_size, width)):
                total += column_sums[x]
            counts[row, column] = min(total, 255)
