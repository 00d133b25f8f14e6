"""The local pattern family, as the paper states it."""

import math

import numpy as np

from irsight.features.neighbours import compute_ring_taps


def compute_neighbours(chip, radius, exact):
    """(points, rows, columns) samples: bilinear in floating point if `exact`, else with weights in 128ths."""
    height, width = chip.shape
    padded = np.pad(chip.astype(float), ((0, 1), (0, 1)))
    samples = []
    for p, tap in enumerate(compute_ring_taps(8 * radius, radius, width)):
        angle = 2 * math.pi * p / (8 * radius)
        top, down = divmod(round(radius - radius * math.sin(angle), 9), 1)
        left, right = divmod(round(radius + radius * math.cos(angle), 9), 1)
        weights = np.outer([1 - down, down], [1 - right, right]) if exact else tap[1:].reshape(2, 2) / 128
        window = padded[int(top) :, int(left) :]
        rows, columns = height - 2 * radius, width - 2 * radius
        samples.append(
            sum(w * window[y : y + rows, x : x + columns] for (y, x), w in np.ndenumerate(weights))
        )
    return np.array(samples)


def compute_uniform_codes(bits):
    changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0)
    return np.where(changes <= 2, bits.sum(axis=0), len(bits) + 1)


def compute_region_mask(name, shape):
    def span(word, side):
        quadrant = math.ceil(side * 3 / 5)
        spans = {"top": (0, quadrant), "left": (0, quadrant), "centre": (side // 4, side - side // 4)}
        return slice(*spans.get(word, (0, side) if word == "whole" else (side - quadrant, side)))

    words = name.split("-")
    mask = np.zeros(shape, bool)
    mask[span(words[0], shape[0]), span(words[-1], shape[1])] = True
    return mask


def compute_histograms(chip, settings, region, radius, exact):
    points = 8 * radius
    samples = compute_neighbours(chip, radius, exact)
    centre = chip[radius:-radius, radius:-radius].astype(float)
    if exact:
        total = 8 * (centre + samples.sum(axis=0))
        robust = np.floor(settings.alpha * total / (8 * (points + 1)))
    else:
        total = 8 * centre + np.floor(8 * (samples[::2] + samples[1::2]) + 0.5).sum(axis=0)
        robust = total * math.ceil(settings.alpha * 2**22 / (8 * (points + 1))) // 2**22
    tau = {"none": 0, "fixed": settings.tau, "robust": np.maximum(robust, 1)}[settings.threshold]
    halves = [samples - centre >= tau, samples - centre <= -tau][: 1 if settings.threshold == "none" else 2]

    inside = compute_region_mask(region, centre.shape)
    classes = [inside]
    if settings.partition != "none":
        beta = round(1000 * settings.beta) if settings.partition == "soft" else 0
        local, overall = 1000 * total * chip.size, 8 * (points + 1) * int(chip.sum())
        classes = [inside & (local < (1000 - beta) * overall), inside & (local >= (1000 + beta) * overall)]

    for members in classes:
        for bits in halves:
            if settings.is_orthogonal:
                for group in range(points // 4):
                    codes = np.tensordot([1, 2, 4, 8], bits[group :: points // 4], 1)
                    yield np.bincount(codes[members], minlength=16) / inside.sum()
            else:
                yield np.bincount(compute_uniform_codes(bits)[members], minlength=points + 2) / inside.sum()


def compute_local_patterns(chip, settings, exact=False):
    return np.concatenate(
        [
            histogram
            for region in settings.regions
            for radius in settings.radii
            for histogram in compute_histograms(chip, settings, region, radius, exact)
        ]
    )
