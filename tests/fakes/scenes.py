"""Small labelled frames that a detector learns in seconds: warm rings and crosses among plain discs."""

import cv2
import numpy as np

CLASSES = ("ring", "cross")


def render_scene(seed, shape=(96, 128)):
    """Return a 16-bit frame, and rows of label, x, y, width, height."""
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.normal(0, 25, (4, 5)), shape[::-1]) + 30000
    positions = [(x, y) for y in range(24, shape[0] - 16, 44) for x in range(22, shape[1] - 16, 42)]
    rows = []
    for kind, position in zip((0, 1, 2, 2), rng.permutation(positions), strict=False):
        (x, y), radius, value = (
            (position + rng.integers(-5, 6, 2)).tolist(),
            int(rng.integers(6, 11)),
            30300.0,
        )
        if kind == 0:
            cv2.circle(image, (x, y), radius - 1, value, 2)
        elif kind == 1:
            image[y - radius : y + radius + 1, x - 1 : x + 2] = value
            image[y - 1 : y + 2, x - radius : x + radius + 1] = value
        else:
            cv2.circle(image, (x, y), radius - 3, value, -1)
        if kind < 2:
            rows.append((kind, x - radius, y - radius, 2 * radius + 1, 2 * radius + 1))
    return (image + rng.normal(0, 6, shape)).astype(np.uint16), rows


def write_yolo(directory, frame_count, classes=CLASSES):
    """Write a YOLO data set and return `directory`. `classes` names the rings, then the crosses."""
    for part in ("images", "labels"):
        (directory / part).mkdir(parents=True)
    (directory / "classes.txt").write_text("\n".join(classes))
    for number in range(frame_count):
        image, rows = render_scene(number)
        cv2.imwrite(str(directory / "images" / f"{number}.png"), image)
        height, width = image.shape
        lines = [
            f"{label} {(x + w / 2) / width} {(y + h / 2) / height} {w / width} {h / height}\n"
            for label, x, y, w, h in rows
            if label < len(classes)
        ]
        (directory / "labels" / f"{number}.txt").write_text("".join(lines))
    return directory
