"""Reference implementation of the track-history features, for boxes that need no subsampling."""

import numpy as np


def measure_shape(image, box):
    x, y, width, height = box
    patch = image[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3].astype(float)
    is_border = np.pad(np.zeros(np.subtract(patch.shape, 2), bool), 1, constant_values=True)
    background = patch[is_border].mean()
    contrast = max(patch.max() - background, 1)
    weights = np.maximum((patch - background) / contrast - 0.3, 0).ravel()
    covariance = np.cov(
        np.indices(patch.shape).reshape(2, -1)[::-1], aweights=weights, bias=True
    ) + 0.3 * np.eye(2)
    area, extent = weights.sum() + 0.1, covariance.trace()
    elongation, tilt = (covariance[0, 0] - covariance[1, 1]) / extent, 2 * covariance[0, 1] / extent
    compactness = area / np.sqrt(np.linalg.det(covariance))
    return [*np.log([contrast, area, extent]), elongation, tilt, np.log(compactness)]


def compute_features(images, box):
    shapes = np.array([measure_shape(image, box) for image in images])
    recent, changes = shapes[0], []
    for shape in shapes:
        changes.append(abs(shape - recent))
        recent = recent + 0.25 * (shape - recent)
    return np.concatenate([shapes.mean(axis=0), np.log(np.mean(changes, axis=0) + 0.003)])
