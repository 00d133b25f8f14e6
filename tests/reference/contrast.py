"""The contrast finder on whole arrays, for one polarity and with no quota."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
from scipy import ndimage

SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))


def build_levels(grey, count):
    images = [grey.astype(int)]
    while len(images) < count:
        height, width = (side // 2 for side in images[-1].shape)
        images.append(
            (images[-1][: 2 * height, : 2 * width].reshape(height, 2, width, 2).sum((1, 3)) + 2) // 4
        )
    return images


def get_clamped(image, y, x):
    return image[np.clip(y, 0, image.shape[0] - 1), np.clip(x, 0, image.shape[1] - 1)]


def compute_response(image):
    y, x = np.indices(image.shape)

    def average_opposites(image, dy, dx):
        return (get_clamped(image, y + dy, x + dx) + get_clamped(image, y - dy, x - dx) + 1) // 2

    for step in ((1, 0), (0, 1)):
        image = (average_opposites(image, *step) + image + 1) // 2
    neighbourhood = np.max(
        [average_opposites(image, *step) for step in ((0, 3), (3, 0), (3, 3), (3, -3))], axis=0
    )
    return np.maximum(image - neighbourhood, 0)


def split_blocks(values):
    padded = np.pad(values, [(0, -side % 8) for side in values.shape])
    return padded.reshape(len(padded) // 8, 8, -1, 8).swapaxes(1, 2)


def find_local_maxima(values):
    order = values * values.size - np.arange(values.size).reshape(values.shape)
    return np.argwhere(order == ndimage.maximum_filter(order, 3, mode="nearest")).tolist()


def find_seeds(image, level, first, last):
    """Return the set of (level, y, x, rank) in one band."""
    if max(image.shape) <= 20:
        return {(level, y, x, 30) for y, x in find_local_maxima(image)}
    band, results = compute_response(image)[first:last], set()
    sums = split_blocks(band).sum((2, 3))
    peaks = split_blocks(band).max((2, 3))
    for y, x in find_local_maxima(band):
        top, left = np.maximum(np.minimum((y // 8 - 1, x // 8 - 1), np.subtract(sums.shape, 3)), 0)
        rank = band[y, x] * 576 // (get_clamped(sums, *np.mgrid[top : top + 3, left : left + 3]).sum() + 100)
        if rank >= 15 and band[y, x] >= max(3, peaks[y // 8, x // 8] // 2):
            results.add((level, first + y, x, min(rank, 255)))
    return results


def measure_edge_step(grey, level, y, x, dy, dx, threshold):
    cell = 2**level
    y, x = y * cell + cell // 2 * (1 - dy), x * cell + cell // 2 * (1 - dx)
    offsets = np.arange(-1, 2 * cell + 1)
    profile, edge = get_clamped(grey, y + offsets * dy, x + offsets * dx), 1
    while edge < 2 * cell - 1 and profile[edge + 1] >= threshold:
        edge += 1
    return max(profile[edge - 1 : edge + 1].max() - profile[edge + 1 : edge + 3].min(), 0)


def measure_region(images, level, mask, threshold):
    image, (rows, columns) = images[level], np.nonzero(mask)
    left, box_top, right, box_bottom = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    edges, open_count = [], 0
    for y, x in zip(rows, columns, strict=True):
        for dy, dx in SIDES:
            if not (0 <= y + dy < mask.shape[0] and 0 <= x + dx < mask.shape[1]):
                open_count += 1
            elif not mask[y + dy, x + dx]:
                near, far = image[y + dy, x + dx], get_clamped(image, y + 3 * dy, x + 3 * dx)
                drop = measure_edge_step(images[0], level, y, x, dy, dx, threshold)
                edges.append((image[y, x], near, far if far < threshold else near, drop))
    spanning, height = min(mask[:, 0].sum(), mask[:, -1].sum()), box_bottom - box_top
    if not edges or spanning > 0.4 * height or (spanning and height < 0.7 * len(mask)):
        return None
    value, near, far, drop = np.array(edges).T
    if min(height, right - left) == 1 and np.mean(10 * (near - far) > value - far) <= 0.5:
        return None
    surround = np.zeros(mask.shape, bool)
    surround[max(box_top - 8, 0) : box_bottom + 8 : 2, max(left - 8, 0) : right + 8] = True
    surround[max(box_top - 3, 0) : box_bottom + 2, max(left - 3, 0) : right + 2] = False
    y, x = np.nonzero(surround[:-1, :-1])
    slopes = abs(image[y, x] - image[y + 1, x]) + abs(image[y, x] - image[y, x + 1])
    return SimpleNamespace(
        box=np.array([left, box_top, right, box_bottom]),
        level=level,
        threshold=threshold,
        area=len(rows),
        peak=image[mask].max(),
        contrast=image[mask].max() - far.mean(),
        step=np.sqrt(drop).mean() ** 2,
        open=open_count / (open_count + len(edges)),
        contour_deviation=far.std(),
        roughness=slopes.mean() if len(y) >= 16 else far.std(),
        deviation=image[y, x].std() if len(y) >= 16 else far.std(),
    )


def grow_region(images, level, y, x, fraction):
    max_area, threshold = 400 if level else 100, None
    while True:
        shift = min(level, 1)
        level, y, x = level - shift, y << shift, x << shift
        image, top, left = images[level], max(y - 1, 0), max(x - 1, 0)
        window = image[top : y + 2 + shift, left : x + 2 + shift]
        y, x = np.add(np.unravel_index(window.argmax(), window.shape), (top, left))
        peak, radius = image[y, x], 5 << shift
        if threshold is None:
            ring = sorted(
                get_clamped(image, y + v, x + u)
                for v in (-radius, 0, radius)
                for u in (-radius, 0, radius)
                if u or v
            )
            fills_level = 2 * radius >= max(image.shape) and 3 * ring[5] > 2 * peak + ring[1]
            background = ring[1 if fills_level else 3]
            if peak - background < max(10, 0 if fills_level else ring[5] - ring[1]):
                return None
            threshold = background + int(fraction * (peak - background)) + 1
        low = max(threshold, background + (peak - background) // 4)
        for threshold in (low, low + (peak - low + 1) // 2):
            components = ndimage.label(image >= threshold)[0]
            mask = components == components[y, x]
            if mask.sum() <= max_area and np.ptp(np.argwhere(mask), axis=0).max() < 125:
                break
        else:
            return None
        region = measure_region(images, level, mask, threshold) if level == 0 or mask.sum() > 6 else None
        if region is None or level == 0 or region.area >= 200:
            return region
        if region.contrast < 4 * region.contour_deviation:
            return None
        max_area = 6 * region.area + 50


def approximate_log2(value):
    fraction, exponent = np.frexp(max(value, 0.01))
    return exponent - 1 + (2 * fraction - 1) * (1.3466 - 0.3466 * (2 * fraction - 1))


def compute_scores(region, rank, neighbour_peak, frame_area):
    sides, area = region.box[2:] - region.box[:2], region.area * 4**region.level
    elongation, neighbour_peak = sides.max() / sides.min(), min(neighbour_peak, 10 + region.roughness)
    point_score = (
        2.5 * approximate_log2(region.contrast)
        + 1.5 * approximate_log2(region.step + 1)
        + 1.5 * approximate_log2(rank)
        - approximate_log2(265 - region.peak)
    )
    point_score -= (
        2.25 * approximate_log2(region.roughness + 1)
        + 2 * approximate_log2(neighbour_peak + 1)
        + 1.5 * approximate_log2(elongation)
        + 10
    )
    point_score += (
        1.5 * approximate_log2(min(area / 8, 1))
        - 4 * approximate_log2(max(area / 200, 1))
        - 3 * (region.open > 0)
        - 10 * region.open
    )
    extended_score = (
        2.5 * approximate_log2(region.step - 4)
        - 2 * approximate_log2(region.deviation + 1)
        - 0.5 * approximate_log2(region.roughness + 1)
    )
    extended_score += (
        2 * approximate_log2(region.area / sides.prod())
        - 3 * approximate_log2(max(elongation / 3.5, 1))
        - 10 * region.open
    )
    extended_score += 0.25 - 0.4 * approximate_log2(frame_area / area)
    return point_score, min(2 * extended_score, 0.4 * extended_score) if region.area >= 100 else -99


def measure_neighbour_peaks(image, box):
    peaks = split_blocks(compute_response(image)).max((2, 3))
    (left, box_top), (right, box_bottom) = np.maximum(box[:2] - 1, 0) // 8, (box[2:] + 1) // 8
    near = np.zeros(peaks.shape, bool)
    near[max(box_top - 4, 0) : box_bottom + 5, max(left - 4, 0) : right + 5] = True
    near[box_top : box_bottom + 1, left : right + 1] = False
    return np.sqrt(np.sum(peaks[near] ** 2) / max(near.sum(), 1))


def refine_box(grey, region):
    cell, warm = 2**region.level, grey >= region.threshold
    left, box_top, right, box_bottom = region.box * cell
    if cell == 1:
        return region.box

    def find_ends(counts, start, end):
        first = next(
            (i for i in range(max(start - cell, 0), start + cell) if counts[i] > 1), start + cell - 1
        )
        minimum = max(end - cell, first)
        return first, next(
            (i for i in range(min(end + cell, len(counts)) - 1, minimum, -1) if counts[i] > 1), minimum
        ) + 1

    (x, u), (y, v) = (
        find_ends(warm[box_top:box_bottom].sum(0), left, right),
        find_ends(warm[:, left:right].sum(1), box_top, box_bottom),
    )
    return np.array([x, y, u, v])


def grow_regions(images, ordered_seeds):
    results, accepted = [], []
    for level, y, x, rank in ordered_seeds:
        centre = (np.array([x, y]) + 0.5) * 2**level
        if level and any(
            np.all((box[:2] <= centre) & (centre < box[2:]))
            for box_level, box in accepted
            if box_level == level
        ):
            continue
        for fraction in (0.45,) if level < 3 else (0.33, 0.6):
            region = grow_region(images, level, y, x, fraction)
            if region is None or max(compute_scores(region, rank, 0, images[0].size)) < -4.5:
                break
            accepted.append((level, region.box << region.level))
            neighbourhood = measure_neighbour_peaks(images[level], region.box << region.level >> level)
            region.point_score, region.extended_score = compute_scores(
                region, rank, neighbourhood, images[0].size
            )
            if max(region.point_score, region.extended_score) >= -4.5:
                region.box = refine_box(images[0], region)
                results.append(region)
            if region.step > 0.45 * region.contrast:
                break
    return results


def compute_area(box):
    return np.maximum(box[2:] - box[:2], 0).prod()


def resolve_overlap(larger, smaller):
    """Return the region to keep, or None if they are two objects."""
    fraction = compute_area(smaller.box) / compute_area(larger.box)
    intersection = np.r_[np.maximum(larger.box, smaller.box)[:2], np.minimum(larger.box, smaller.box)[2:]]
    if compute_area(intersection) < compute_area(smaller.box) / 2:
        return None
    minimum = (
        smaller.score - 1
        if compute_area(larger.box) < 200
        else 0.6 * min(smaller.score, 3)
        if fraction > 0.2
        else -np.inf
    )
    is_part = larger.score > minimum and smaller.step < larger.step * (
        1 if fraction < 0.02 else 3 if fraction < 0.15 else 2
    )
    if is_part and larger.score >= 0:
        return larger
    return None if fraction < 0.06 else smaller if smaller.score > larger.score else larger


def merge_regions(results):
    """Return {(x, y, width, height): score}."""
    penalty = 1.25 * approximate_log2(
        np.clip(sum(-4.5 <= region.point_score < 0 for region in results) / 4, 1, 12)
    )
    for region in results:
        region.score = max(region.point_score - penalty, region.extended_score)
    results = sorted((region for region in results if region.score >= -4.5), key=lambda region: region.box[1])
    best = {id(region): region.score for region in results}
    for pair in combinations(results, 2):
        if all(id(region) in best for region in pair):
            kept = resolve_overlap(*sorted(pair, key=lambda region: -compute_area(region.box)))
            if kept:
                best[id(kept)] = max(best.pop(id(region)) for region in pair)
    return {
        (*r.box[:2].tolist(), *(r.box[2:] - r.box[:2]).tolist()): best[id(r)]
        for r in results
        if id(r) in best
    }
