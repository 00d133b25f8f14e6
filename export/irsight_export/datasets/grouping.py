"""Infer which images of a class directory are related, from their file names and pixels."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.utils import gen_batches

from irsight.imaging.resize import resize_image
from irsight_export.utils.distances import compute_squared_distances

_THUMBNAIL_SIZE = (12, 12)
_DUPLICATE_DISTANCE_RATIO = 0.1
"""Near-duplicates are closer than this fraction of the typical squared distance within their class."""
_MAX_GROUP_FRACTION = 0.8
"""Links that would join more than this fraction of a class are ignored, as too little would be left to train on."""
_SEARCH_WINDOW = 4000
"""Near-duplicates are searched for among this many following files, which keeps the cost linear."""
_MAX_LINKS_PER_CHIP = 8


def infer_groups(chips: np.ndarray, labels: np.ndarray, clip_names: Sequence[str]) -> np.ndarray:
    """Return `groups` for `splits`, in file order: the chips of one clip and near-duplicates share a number."""
    groups, clip_indices = np.empty(len(labels), int), np.unique(clip_names, return_inverse=True)[1]
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        _, first_rows, clips = np.unique(clip_indices[rows], return_index=True, return_inverse=True)
        name_links = np.array([first_rows[clips], np.arange(len(rows))])
        duplicate_links = _find_near_duplicates(chips[rows])
        for links in (
            np.hstack([name_links, duplicate_links]),
            name_links,
            duplicate_links,
            np.empty((2, 0), int),
        ):
            graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(len(rows),) * 2)
            components = connected_components(graph, directed=False)[1]
            if np.bincount(components).max() <= _MAX_GROUP_FRACTION * len(rows):
                break
        groups[rows] = rows[np.unique(components, return_index=True)[1][components]]
    return groups


def _find_near_duplicates(chips: np.ndarray) -> np.ndarray:
    """Return (2, pairs) indices that link each chip to its first few near-duplicates among the later chips."""
    thumbnails = np.array([resize_image(chip, _THUMBNAIL_SIZE).ravel() for chip in chips], np.float32)
    thumbnails -= thumbnails.mean(axis=0)
    max_distance = _DUPLICATE_DISTANCE_RATIO * 2 * np.median(np.square(thumbnails).sum(axis=1))
    pairs = []
    for batch in gen_batches(len(thumbnails), 256):
        distances = compute_squared_distances(thumbnails[batch], thumbnails[batch.start :][:_SEARCH_WINDOW])
        is_duplicate = np.triu(distances <= max_distance, 1)
        is_duplicate &= is_duplicate.cumsum(axis=1, dtype=np.int16) <= _MAX_LINKS_PER_CHIP
        pairs.append(np.array(np.nonzero(is_duplicate)) + batch.start)
    return np.hstack(pairs)
