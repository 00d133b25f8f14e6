"""Fit HOG-FV's principal axes and Gaussian mixture."""

import warnings

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from irsight.features.hog import BLOCK, compute_blocks, count_blocks
from irsight.features.hog_fisher import CELL, DIMENSIONS, GAUSSIANS, HogFisher, compute_block_positions

MAX_BLOCKS = 12_000
VARIANCE_FLOOR = 2e-2
"""About a coordinate's own variance. Narrower Gaussians generalised worse to other scenes."""


def fit_hog_fisher(
    name: str, chips: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int
) -> HogFisher:
    """Return the descriptor `name` fitted to `chips`. It is unsupervised: `labels` and `groups` are unused."""
    random = np.random.default_rng(seed)
    chip_count = 4 * MAX_BLOCKS // count_blocks(chips.shape[1:], CELL) + 1
    positions = compute_block_positions(chips.shape[1:]) * (name == "hog-fv")
    blocks = compute_blocks(chips[random.permutation(len(chips))[:chip_count]], CELL, clip=False).reshape(
        -1, BLOCK
    )
    # A few tiny chips hold fewer blocks than there are axes; repeating them changes no statistic.
    rows = np.tile(random.permutation(len(blocks))[:MAX_BLOCKS], BLOCK // len(blocks) + 1)
    with warnings.catch_warnings(), np.errstate(invalid="ignore"):
        # A mixture is usable without convergence, and with fewer than eight distinct components.
        warnings.simplefilter("ignore", ConvergenceWarning)
        pca = PCA(DIMENSIONS, svd_solver="covariance_eigh")
        points = np.hstack([pca.fit_transform(blocks[rows].astype(float)), positions[rows % len(positions)]])
        mixture = GaussianMixture(
            GAUSSIANS,
            covariance_type="diag",
            reg_covar=VARIANCE_FLOOR,
            tol=1e-2,
            max_iter=50,
            random_state=seed,
        ).fit(points)
    axes = pca.components_.T
    arrays = (axes, -pca.mean_ @ axes, mixture.weights_, mixture.means_, np.sqrt(mixture.covariances_))
    return HogFisher(name, *(np.ascontiguousarray(values, np.float32) for values in arrays))
