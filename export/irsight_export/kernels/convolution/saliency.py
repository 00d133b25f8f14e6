"""A cheap measure of where targets may be, for choosing tiles under a budget."""

import numpy as np

from irsight_export.kernels.abi import F32_2, F64_1, U8_2, kernel

RADIUS = 3


@kernel
def measure_saliency(image: U8_2, boxes: F32_2, scale: float, saliencies: F64_1) -> None:
    """Write each box's largest absolute difference between a pixel and the mean of eight neighbours at RADIUS.

    `boxes` (x, y, width, height) times `scale` are in pixels of `image`.
    """
    height, width = image.shape
    for index in range(len(boxes)):
        box, highest = boxes[index], np.int16(0)
        left, right = max(int(box[0] * scale), RADIUS), min(int((box[0] + box[2]) * scale), width - RADIUS)
        for y in range(max(int(box[1] * scale), 0), min(int((box[1] + box[3]) * scale), height)):
            above = image[max(y - RADIUS, 0), left - RADIUS :]
            row, below = image[y, left - RADIUS :], image[min(y + RADIUS, height - 1), left - RADIUS :]
            for x in range(right - left):
                centre, far = x + RADIUS, x + 2 * RADIUS
                total = np.int16(np.int16(above[x]) + above[centre] + above[far] + row[x] + row[far])
                total = np.int16(total + below[x] + below[centre] + below[far])
                difference = np.int16(8 * np.int16(row[centre]) - total)
                highest = max(highest, max(difference, np.int16(-difference)))
        saliencies[index] = highest / 8
