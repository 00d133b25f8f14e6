"""`ground` on video from fixed cameras: people found, line crossings and false events.

`python -m profiles.fixed_cameras --data DIR`
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import groupby, pairwise
from operator import attrgetter
from pathlib import Path

import irsight
from irsight.model import Model
from irsight.rules import Line, TargetFilter
from irsight_export.datasets.boxes import read_dataset
from irsight_export.datasets.labelled import LabelledFrame
from profiles.detectors import PERSON_CLIPS, compute_metrics, format_metrics, select_class

LINE_POSITIONS = (0.2, 0.35, 0.5, 0.65, 0.8)
"""Vertical lines, as fractions of the frame's width."""
LABEL_MARGIN_PX = 3
"""A labelled box's centre must be this far from a line to be on one side of it."""
MATCH_TOLERANCE_S = 1.0

Crossings = dict[tuple[str, str], list[float]]
"""The times of the crossings, by line name and direction."""


def find_labelled_crossings(frames: list[LabelledFrame], lines: list[Line]) -> Crossings:
    sides = defaultdict(list)
    for frame in frames:
        for (x, _, width, _), track in zip(frame.boxes, frame.tracks, strict=True):
            for line in lines:
                offset = x + width / 2 - line.points[0][0]
                if abs(offset) > LABEL_MARGIN_PX:
                    sides[line.name, track].append(("right" if offset > 0 else "left", frame.time))
    crossings = defaultdict(list)
    for (name, _), history in sides.items():
        for (previous_side, _), (side, time) in pairwise(history):
            if side != previous_side:
                crossings[name, side].append(time)
    return crossings


def count_matches(expected_times: list[float], times: list[float]) -> int:
    unmatched = sorted(times)
    for expected_time in sorted(expected_times):
        if nearby := [time for time in unmatched if abs(time - expected_time) <= MATCH_TOLERANCE_S]:
            unmatched.remove(nearby[0])
    return len(times) - len(unmatched)


def measure_events(model: Model, frames: list[LabelledFrame]) -> str:
    labelled_count = reported_count = match_count = false_start_count = 0
    empty_seconds = 0.0
    for path, group in groupby(frames, attrgetter("path")):
        clip = list(group)
        width, height = clip[0].size
        lines = [Line(str(x), (x * width, 0, x * width, height)) for x in LINE_POSITIONS]
        pipeline = irsight.Pipeline(model, rules=[TargetFilter(classes=("person",)), *lines])
        occupied_indices, reported = {frame.index for frame in clip if len(frame.boxes)}, defaultdict(list)
        with irsight.open(path) as source:
            for frame in source:
                is_empty = frame.index not in occupied_indices
                empty_seconds += is_empty / source.fps
                for event in pipeline.process(frame).events:
                    false_start_count += is_empty and event.event == "start"
                    if event.event == "cross":
                        reported[event.rule, event.direction].append(frame.time)
        labelled = find_labelled_crossings([frame for frame in clip if len(frame.boxes)], lines)
        labelled_count += sum(map(len, labelled.values()))
        reported_count += sum(map(len, reported.values()))
        match_count += sum(count_matches(times, reported[key]) for key, times in labelled.items())
    return (
        f"{match_count / labelled_count:.1%} of {labelled_count} crossings found, "
        f"precision {match_count / max(reported_count, 1):.1%}; "
        f"{false_start_count} person tracks started in {empty_seconds:.0f} s without people"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m profiles.fixed_cameras", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="directory of the public data sets")
    parser.add_argument("--model", default="ground")
    arguments = parser.parse_args()
    model = Model.load(arguments.model)
    dataset = select_class(read_dataset(arguments.data / "perimeter"), "person", PERSON_CLIPS)
    for title, variant in (("with", model), ("without", replace(model, motion=None))):
        print(f"perimeter as video, {title} the background model:")
        print(" ", format_metrics(compute_metrics(variant, dataset)))
        print(" ", measure_events(variant, dataset.frames), flush=True)


if __name__ == "__main__":
    main()
