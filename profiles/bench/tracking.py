"""The tracker against norfair, and the rules against supervision's zones and line counters.

norfair runs with its vectorised IoU distance and its default, optimised Kalman filter. It does less: it neither
compensates for camera motion nor accumulates class evidence.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path

import cv2
import norfair
import numpy as np
import supervision

from irsight import Frame, Pipeline, Target
from irsight.rules import Line, Zone
from irsight.rules.engine import RuleEngine
from irsight.tracking import Tracker
from profiles.bench.frames import create_onnx_peer, cycle_frames, read_frames
from profiles.bench.harness import Case, Setup

_BOX_SIZE = 8


def _generate_boxes(width: int, height: int, target_count: int, clutter_count: int) -> list[np.ndarray]:
    """Return a loop of frames' boxes. Targets move in circles with jitter; clutter is random in each frame."""
    rng, extent = np.random.default_rng(0), np.array([width, height]) - 32
    centres, phases = 12 + rng.random((target_count, 2)) * extent, rng.uniform(0, 7, (target_count, 1))
    frames = []
    for angle in np.linspace(0, 2 * np.pi, 120, endpoint=False):
        corners = centres + 10 * np.sin(angle + phases + (0, np.pi / 2)) + rng.normal(0, 0.4, centres.shape)
        corners = np.concatenate([corners, rng.random((clutter_count, 2)) * extent])
        frames.append(np.hstack([corners, np.full_like(corners, _BOX_SIZE)]).astype(np.float32))
    return frames


def _create_tracker_case(width: int, height: int, target_count: int, clutter_count: int = 0) -> Case:
    image = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (height, width), np.uint8), None, 1.5)
    frames = _generate_boxes(width, height, target_count, clutter_count)
    probabilities = np.array([(0.8, 0.1)] * target_count + [(0.02, 0.02)] * clutter_count, np.float32)
    tracker, peer = Tracker(["person", "car"]), norfair.Tracker("iou", distance_threshold=0.8)
    indices, own_frames, peer_frames = count(), cycle(frames), cycle(frames)

    def update_tracker() -> object:
        index = next(indices)
        priorities, _ = tracker.associate(Frame(image, index, index / 30), image, next(own_frames))
        return tracker.update(probabilities, priorities > 0, 0.5)

    def update_peer() -> object:
        corners = next(peer_frames)[:target_count].reshape(-1, 2, 2).cumsum(axis=1)
        return peer.update([norfair.Detection(points) for points in corners])

    name = f"tracks: {target_count}" + f", weak candidates: {clutter_count}" * bool(clutter_count)
    return Case(f"{name}, {width}x{height}", update_tracker, {"norfair": update_peer})


def _create_rules_case(rule_count: int, target_count: int) -> Case:
    rng, image = np.random.default_rng(1), np.zeros((512, 640), np.uint8)
    frames, track_ids = _generate_boxes(640, 512, target_count, 0), np.arange(1, target_count + 1)
    polygons = rng.integers(0, 400, (rule_count, 1, 2)) + np.array([(0, 0), (100, 10), (90, 100), (5, 80)])
    rules = [Line(str(i), p[::2]) if i % 2 else Zone(str(i), p) for i, p in enumerate(polygons)]
    engine, indices = RuleEngine(rules, ["person"], is_tracked=True), count()
    peers = [
        supervision.LineZone(*(supervision.Point(*point) for point in p[::2]))
        if i % 2
        else supervision.PolygonZone(p)
        for i, p in enumerate(polygons)
    ]
    own_frames = cycle(
        [
            [Target(tuple(box), "person", 0.9, i) for i, box in enumerate(boxes.tolist(), 1)]
            for boxes in frames
        ]
    )
    corners = [boxes.reshape(-1, 2, 2).cumsum(axis=1).reshape(-1, 4) for boxes in frames]
    peer_frames = cycle([supervision.Detections(xyxy, tracker_id=track_ids) for xyxy in corners])

    def apply_rules() -> object:
        index = next(indices)
        return engine.apply(Frame(image, index, index / 30), next(own_frames), [], False, True)

    def trigger_peers() -> object:
        detections = next(peer_frames)
        return [peer.trigger(detections) for peer in peers]

    return Case(
        f"zones and lines: {rule_count}, tracks: {target_count}", apply_rules, {"supervision": trigger_peers}
    )


def _create_ground_cases(data: Path, peers: Path) -> Iterator[Case]:
    yolo = {"YOLO26n": create_onnx_peer((peers / "yolo26n-320x256.onnx").read_bytes())}
    clips = [read_frames(path, 300) for path in sorted((data / "perimeter").glob("*.mp4"))]
    frames = [replace(frame, image=frame.image[:256, :320].copy()) for clip in clips for frame in clip]
    rules = [Line(f"line {x}", (x, 0, x, 256)) for x in range(40, 320, 60)]
    rules += [Zone(f"zone {x}", (x, 60, x + 50, 60, x + 50, 256, x, 256)) for x in range(0, 300, 60)]
    name = "`ground`, 320x256, tracked, 10 rules"
    yield Case(name, cycle_frames(Pipeline.load("ground", rules=rules), frames), yolo, seconds=6)
    automatic, ground = (cycle_frames(Pipeline.load(model), frames) for model in ("auto", "ground"))
    yield Case("`auto`, 320x256, tracked", automatic, {"`ground`": ground}, seconds=3)


def generate_cases(setup: Setup) -> Iterator[Case]:
    if setup.data and setup.peers:
        yield from _create_ground_cases(setup.data, setup.peers)
    yield _create_tracker_case(80, 60, 1)
    for target_count, clutter_count in ((1, 0), (5, 0), (2, 60), (100, 0)):
        yield _create_tracker_case(320, 256, target_count, clutter_count)
    for target_count, clutter_count in ((1, 0), (20, 0), (500, 0), (20, 480)):
        yield _create_tracker_case(640, 512, target_count, clutter_count)
    yield _create_tracker_case(1280, 1024, 1000)
    for rule_count, target_count in ((1, 1), (1, 100), (10, 1), (10, 10), (100, 10), (100, 100), (1000, 10)):
        yield _create_rules_case(rule_count, target_count)
