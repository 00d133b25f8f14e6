"""The cost of profiling beside the frames that it times, and of `review`'s grouping."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from irsight import Pipeline
from irsight.profiling.timeline import Timeline
from irsight.simulator import SeaCamera
from irsight_export.review.detections import convert_results
from irsight_export.review.groups import group_detections
from profiles.bench.harness import Case, Setup


def run_command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "irsight", *map(str, arguments)], capture_output=True, check=True)


def generate_cases(setup: Setup) -> Iterator[Case]:
    for width, height in ((160, 120), (640, 512)):
        size, camera = f"{width}x{height}", SeaCamera(1, size=(width, height))
        images = np.stack([camera.shot(index).frame.image for index in range(10)])
        pipeline = Pipeline.load("sea", track=False)
        process = partial(pipeline.process, images[0])
        record = partial(Timeline(5).record, process())
        yield Case(f"record one frame's timings, {size}", record, {"the frame": process}, seconds=0.2)

        frames = list(convert_results(map(pipeline.process, images), pipeline.model)) * 30
        yield Case(
            f"`review`: group the detections of 300 frames of {size}", partial(group_detections, frames)
        )

        clip = setup.scratch / "clip.y16"
        np.tile(images, (30, 1, 1)).tofile(clip)
        source = (clip, "--format", "y16", "--size", size, "--model", "sea")
        profile = partial(run_command, "profile", *source, "--report", setup.scratch / "profile.html")
        run = partial(run_command, "run", *source)
        yield Case(f"`profile --report`, 300 frames of {size}", profile, {"`run`": run})
