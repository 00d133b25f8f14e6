"""Procedural outdoor scenes without targets: sky, trees, buildings, paving, fences and wires."""

import cv2
import numpy as np

from irsight.simulator.fields import sample_log_uniform, sample_value_noise

_SUPERSAMPLING = 2
_SUBPIXEL_BITS = 4


def render_background(rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """Return a white-hot uint8 scene of `size` (width, height), with a random gain, blur and noise."""
    scene = render_scene(rng, size, rng.uniform(-0.25, 0.6))
    scene = cv2.GaussianBlur(scene, (0, 0), sample_log_uniform(rng, 0.35, 1.2))
    scene += (scene - cv2.GaussianBlur(scene, (0, 0), 2)) * np.float32(
        rng.uniform(0, 1.5) * (rng.random() < 0.5)
    )
    image = (scene - scene.mean()) * np.float32(sample_log_uniform(rng, 80, 500)) + np.float32(
        rng.uniform(45, 150)
    )
    image += rng.standard_normal(image.shape, np.float32) * np.float32(sample_log_uniform(rng, 0.5, 4))
    image += rng.standard_normal(size[0], np.float32) * np.float32(rng.uniform(0, 1))
    return image.clip(0, 255).astype(np.uint8)


def render_scene(
    rng: np.random.Generator, size: tuple[int, int], horizon: float, foreground: bool = True
) -> np.ndarray:
    """Return a float32 scene of `size` (width, height), where ambient is 0 and skin would be about 1.

    `horizon` is its row as a fraction of the height; a negative value is a camera that looks down.
    `foreground` adds the fences, poles and wires that would stand in front of a target.
    """
    width, height = size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING
    horizon_px = horizon * height
    scene = _render_terrain(rng, (width, height), horizon_px)
    vanishing_point = np.array([rng.uniform(-0.3, 1.3) * width, horizon_px])
    for _ in range(rng.integers(0, 5)):  # roads, paths and kerbs
        left, span = rng.uniform(-0.8, 1.3) * width, sample_log_uniform(rng, 0.01, 1) * width
        _fill_polygon(scene, [vanishing_point, (left, height), (left + span, height)], rng.normal(0.08, 0.12))
    max_depth = 0.6 if foreground else 0.08
    for depth in np.sort(rng.uniform(0.1, 1, rng.integers(1, 7)) ** 2 * max_depth):
        base_y = max(horizon_px, 0) + depth * height
        metre_px = (base_y - horizon_px) / rng.uniform(2, 7) + 0.012 * height
        _draw_building(
            rng, scene, rng.uniform(-0.2, 1) * width, base_y, min(metre_px, 0.1 * height), horizon_px
        )
    if foreground:
        for _ in range(rng.integers(0, 3)):
            _draw_fence(rng, scene, horizon_px)
        for _ in range(rng.integers(0, 7)):  # poles, masts and wires
            x, y = rng.random() * width, rng.uniform(0.3, 1.2) * height
            lean = rng.normal(0, 0.01) if rng.random() < 0.6 else rng.normal(0, 0.6)
            length, thickness = (
                rng.uniform(0.2, 1.2) * height,
                sample_log_uniform(rng, 1, 12 if abs(lean) < 0.03 else 2),
            )
            _draw_line(scene, (x, y), (x + lean * length, y - length), thickness, rng.normal(0.15, 0.25))
    scene = cv2.resize(scene, size, interpolation=cv2.INTER_AREA)
    return scene + sample_value_noise(rng, scene.shape, (30, 50), 4) * np.float32(rng.uniform(0.005, 0.04))


def _render_terrain(rng: np.random.Generator, size: tuple[int, int], horizon_px: float) -> np.ndarray:
    """Return the sky, a tree line and textured ground."""
    shape = size[1] // 2, size[0] // 2
    rows = np.arange(shape[0], dtype=np.float32)[:, None] - np.float32(horizon_px / 2)
    cell_px = sample_log_uniform(rng, 3, 40)
    ground = sample_value_noise(rng, shape, (cell_px / rng.uniform(1, 5), cell_px), 3) * sample_log_uniform(
        rng, 0.005, 0.07
    )
    foliage = sample_value_noise(rng, shape, (16, 16), 4)
    tree_height = (
        (sample_value_noise(rng, (2, shape[1]), (2, 50), 2)[0] + rng.uniform(-0.5, 2)) * 0.1 * shape[0]
    )
    trees = rng.uniform(-0.05, 0.25) + foliage * rng.uniform(0.02, 0.08)
    sky = rows / shape[0] * rng.uniform(0, 1) - rng.uniform(0.05, 0.5)
    upper = np.where(-rows < tree_height + 5 * foliage, trees, sky)
    return cv2.resize(np.where(rows >= 0, ground, upper).astype(np.float32), size)


def _draw_building(
    rng: np.random.Generator, scene: np.ndarray, x: float, base_y: float, metre_px: float, horizon_px: float
) -> None:
    """Draw a facade with a roof and a grid of windows, in one-point perspective."""
    storey_count, bay_count = int(rng.integers(1, 5)), int(rng.integers(2, 10))
    bay_px, recession = rng.uniform(1.2, 3.5) * metre_px, rng.uniform(-0.03, 0.12)
    direction = rng.choice([-1, 1])

    def fill_panel(bays: tuple[float, float], storeys: tuple[float, float], value: float) -> None:
        corners = []
        for bay, storey in zip((*bays, *bays[::-1]), np.repeat(storeys, 2), strict=True):
            shrink = 1 / (1 + recession * bay)
            y = base_y - 3 * storey * metre_px
            corners.append((x + direction * bay * bay_px * shrink, horizon_px + (y - horizon_px) * shrink))
        _fill_polygon(scene, corners, value)

    wall = rng.uniform(0, 0.35)
    fill_panel((0, bay_count), (0, storey_count), wall)
    fill_panel(
        (-0.1, bay_count + 0.1), (storey_count, storey_count + rng.uniform(0.05, 0.8)), rng.uniform(-0.4, 0.1)
    )
    glass, half_width, sill = wall + rng.normal(0.2, 0.25), rng.uniform(0.12, 0.42), rng.uniform(0.1, 0.45)
    frame = glass + rng.normal(0, 0.2)
    for bay, storey in np.ndindex(bay_count, storey_count):
        if rng.random() < 0.85:
            bottom = storey + (0 if storey == 0 and rng.random() < 0.2 else sill)
            for inset, value in ((0, frame), (0.04, glass + rng.normal(0, 0.08))):
                bays = bay + 0.5 - half_width + inset, bay + 0.5 + half_width - inset
                fill_panel(bays, (bottom + inset, storey + 0.82 - inset), value)


def _draw_fence(rng: np.random.Generator, scene: np.ndarray, horizon_px: float) -> None:
    """Draw a row of posts, with or without rails, whose height grows with the distance below the horizon."""
    height, width = scene.shape
    ends = np.stack(
        [rng.uniform(-0.2, 1.2, 2) * width, rng.uniform(max(horizon_px, 0) + 4, height, 2)], axis=1
    )
    heights = (ends[:, 1] - horizon_px) * rng.uniform(0.06, 0.35)
    value, thickness, post_count = (
        rng.normal(0.25, 0.25),
        sample_log_uniform(rng, 0.02, 0.2),
        rng.integers(4, 30),
    )
    for (x, y), post_height in zip(
        np.linspace(ends[0], ends[1], post_count),
        np.linspace(heights[0], heights[1], post_count),
        strict=True,
    ):
        _draw_line(scene, (x, y), (x, y - post_height), thickness * post_height, value)
    for level in (1, 0.5, 0.15)[: rng.integers(4)]:
        start, end = ends - np.outer(level * heights, (0, 1))
        _draw_line(scene, start, end, 0.04 * heights.mean(), value)


def _fill_polygon(scene: np.ndarray, corners: list, value: float) -> None:
    vertices = (np.array(corners) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillConvexPoly(scene, vertices, (value,), cv2.LINE_8, _SUBPIXEL_BITS)


def _draw_line(scene: np.ndarray, start: tuple, end: tuple, thickness: float, value: float) -> None:
    points = np.array([start, end]).astype(int).tolist()
    cv2.line(scene, points[0], points[1], (value,), max(1, round(thickness)))
