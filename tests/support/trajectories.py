"""Feeds scripted targets to a rule engine."""

import numpy as np

from irsight import Frame, Target
from irsight.rules.engine import RuleEngine

IMAGE = np.zeros((200, 300), np.uint8)


def create_target(x, y=150, track=1, width=16, height=40, label="person", max_c=None):
    """Return a target whose bottom centre is at (x, y)."""
    return Target((x - width / 2, y - height, width, height), label, 0.9, track, max_c)


def run_rules(rules, frames, fps=30, is_continuous=True, **frame_options):
    """Return (frame index, event) pairs. Each of `frames` is a target or a list of them; all end afterwards."""
    engine, events, tracks = RuleEngine(rules, ("person", "vehicle"), is_tracked=True), [], {}
    for index, item in enumerate(frames):
        targets = item if isinstance(item, list) else [item]
        tracks |= {target.track: target for target in targets}
        frame = Frame(IMAGE, index, index / fps, **frame_options)
        events += [(index, event) for event in engine.apply(frame, targets, [], False, is_continuous).events]
    return events + [(len(frames), event) for event in engine.finish(list(tracks.values()))]
