"""Feeds labelled frames through the runtime's sources and pipeline, as `irsight run` does."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from tqdm import tqdm

from irsight.core.frame import DEFAULT_FPS, Frame
from irsight.pipeline import Pipeline
from irsight_export.datasets.labelled import LabelledFrame, SourceOptions, read_frames
from irsight_export.evaluation.matching import Detections

_BATCH_PIXELS = 8_000_000


@dataclass(eq=False)
class PipelineRun:
    """One pipeline's results, frame by frame."""

    pipeline: Pipeline
    class_indices: Mapping[str, int]
    """The data set's index for each of the model's classes. Targets of other classes are omitted."""
    detections: list[Detections] = field(default_factory=list)
    latencies_ms: list[float] = field(default_factory=list)
    event_counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By rule name and event type."""
    degraded_count: int = 0
    unexamined_count: int = 0

    def process_frame(self, frame: Frame) -> None:
        """Run the pipeline on `frame`, and record the result."""
        if not self.detections:
            self.pipeline.warm_up(frame.image)
        result = self.pipeline.process(frame)
        rows = [
            (*target.box, target.score, self.class_indices[target.label], target.track or -1)
            for target in result.targets
            if target.label in self.class_indices
        ]
        table = np.array(rows, np.float64).reshape(-1, 7)
        labels, tracks = table[:, 5:].astype(np.int64).T
        self.detections.append(Detections(table[:, :4], table[:, 4], labels, tracks))
        self.latencies_ms.append(result.latency_ms)
        self.event_counts.update((event.rule, event.event) for event in result.events if event.rule)
        self.degraded_count += result.degraded
        self.unexamined_count += result.unexamined


def _create_batches(frames: Sequence[LabelledFrame], options: SourceOptions) -> Iterator[list[Frame]]:
    """Decode ahead in batches, because decoding between frames would evict the caches and inflate latencies."""
    batch: list[Frame] = []
    pixel_count, time, previous = 0, 0.0, None
    pairs = zip(frames, read_frames(frames, options), strict=True)
    for index, (frame, decoded) in enumerate(
        tqdm(pairs, "evaluating", len(frames), leave=False, disable=None)
    ):
        interval = None
        if (
            previous
            and previous.sequence == frame.sequence
            and previous.time is not None
            and frame.time is not None
        ):
            interval = frame.time - previous.time
        time += interval or 1 / DEFAULT_FPS
        batch.append(
            replace(
                decoded,
                index=index,
                time=time,
                source=frame.name,
                still=frame.time is None,
                cut=interval is None,
            )
        )
        pixel_count, previous = pixel_count + decoded.image.size, frame
        if pixel_count >= _BATCH_PIXELS:
            yield batch
            batch, pixel_count = [], 0
    yield batch


def run_pipelines(
    frames: Sequence[LabelledFrame], runs: Sequence[PipelineRun], options: SourceOptions
) -> None:
    """Decode each frame once, and pass it to every run."""
    for batch in _create_batches(frames, options):
        for run in runs:
            for frame in batch:
                run.process_frame(frame)
