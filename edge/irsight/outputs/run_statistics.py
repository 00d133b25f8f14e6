"""Running totals of a run, in constant memory, and its closing summary."""

import logging
import math
from collections import Counter, defaultdict

from irsight.core.result import Result
from irsight.outputs.base import Output
from irsight.utils.text import format_count

log = logging.getLogger(__name__)

# Latencies are counted in logarithmic bins 1% wide, so memory does not grow with the number of frames.
_BINS_PER_E = 100
_MIN_LATENCY_MS = 0.001


class RunStatistics(Output):
    """Counts frames, detections, tracks and the events of each rule in `rule_names`."""

    def __init__(self, rule_names: tuple[str, ...] = ()) -> None:
        self.frame_count = self.dropped_count = self.degraded_count = 0
        self.max_latency_ms = 0.0
        self.detection_counts: Counter[str] = Counter()
        self.track_counts: Counter[str] = Counter()
        """Ended tracks by their final label, which has the most evidence."""
        self.rule_counts: dict[str, Counter[str]] = defaultdict(Counter, {n: Counter() for n in rule_names})
        """For each rule, counts by event type and direction, such as `cross left`."""
        self._latency_bins: Counter[int] = Counter()

    def write(self, result: Result) -> None:
        self.frame_count += 1
        self.dropped_count += result.frame.dropped
        self.degraded_count += result.degraded
        self.max_latency_ms = max(self.max_latency_ms, result.latency_ms)
        self._latency_bins[round(math.log(max(result.latency_ms, _MIN_LATENCY_MS)) * _BINS_PER_E)] += 1
        for target in result.targets:
            self.detection_counts[target.label] += 1
        self.write_final_events(result)

    def write_final_events(self, result: Result) -> None:
        for event in result.events:
            if event.event == "end":
                self.track_counts[event.label] += 1
            elif event.rule is not None:
                self.rule_counts[event.rule][f"{event.event} {event.direction or ''}".strip()] += 1

    def get_latency_ms(self, quantile: float) -> float:
        """Return the latency at `quantile` (0 to 1), within 1%."""
        remaining_count = quantile * self.frame_count
        for bin_index, count in sorted(self._latency_bins.items()):
            remaining_count -= count
            if remaining_count <= 0:
                return min(math.exp(bin_index / _BINS_PER_E), self.max_latency_ms)
        return self.max_latency_ms

    def close(self) -> None:
        if not self.frame_count:
            return
        classes = ", ".join(self._describe_class(label) for label, _ in self.detection_counts.most_common())
        log.info("found in %s: %s", format_count(self.frame_count, "frame"), classes or "nothing")
        for name, counts in self.rule_counts.items():
            events = ", ".join(f"{count:,} {event_type}" for event_type, count in sorted(counts.items()))
            log.info("rule %s: %s", name, events or "no events")
        log.info(
            "latency: median %.2f ms, 99th percentile %.2f ms, worst %.2f ms; %s dropped, %d degraded",
            self.get_latency_ms(0.5),
            self.get_latency_ms(0.99),
            self.max_latency_ms,
            format_count(self.dropped_count, "frame"),
            self.degraded_count,
        )

    def _describe_class(self, label: str) -> str:
        tracks = f"{format_count(self.track_counts[label], 'track')}, " if self.track_counts[label] else ""
        return f"{label} ({tracks}{format_count(self.detection_counts[label], 'detection')})"
