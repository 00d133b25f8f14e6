"""Reference implementation of `locate_anchors`, for polygons that do not touch the frame's border."""

import cv2
import numpy as np


def locate_anchor(anchor, points):
    """Return the signed distance from the anchor to a line or polygon, in units of its margins."""
    points = (points - anchor[:2]) / anchor[2:]
    if len(points) == 2:
        return np.linalg.det(points) / np.linalg.norm(points[1] - points[0])
    return cv2.pointPolygonTest(points.astype(np.float32), (0, 0), True)
