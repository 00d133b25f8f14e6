"""The CNN detector's choice of scale and tiles."""

import tracemalloc
from itertools import count

import numpy as np
import pytest

from irsight import Frame, InputError
from irsight.core.boxes import compute_centres
from irsight.finders.base import FinderContext, FinderRequest
from irsight.finders.cnn import scale_search
from irsight.finders.cnn.executor import NetworkExecutor
from irsight.finders.cnn.tile_selection import REFRESH_INTERVAL
from irsight.imaging.pyramid import Pyramid
from irsight.scheduling.scheduler import Scheduler
from tests.reference.convolution import create_blob_finder, create_finder

TILE_MS = 1.0


def draw_blobs(corners, shape=(512, 640), size=8):
    grey = np.full(shape, 100, np.uint8)
    for x, y in corners:
        grey[y : y + size, x : x + size] = 255
    return grey


def list_centres(output):
    return sorted(compute_centres(output.candidates.boxes[output.candidates.log_odds > 0]).round().tolist())


class TimedDetector:
    """A detector for 640x512 frames whose clock advances only by TILE_MS for each computed tile."""

    def __init__(self, monkeypatch, **settings):
        self.now, self.runs, self._indices = 0.0, [], count()
        self._scheduler = Scheduler(lambda: self.now)
        self._detector = create_blob_finder(**settings).create_detector(
            512, 640, FinderContext(self._scheduler)
        )
        run = NetworkExecutor.run

        def run_timed(executor, image, tile_mask, *arguments):
            self.now += TILE_MS / 1000 * tile_mask.mean() * executor.height * executor.width / (160 * 32)
            self.runs.append((image.shape, tile_mask.astype(bool)))
            run(executor, image, tile_mask, *arguments)

        monkeypatch.setattr(NetworkExecutor, "run", run_timed)

    def detect(self, grey, budget_ms=None, **request):
        index, start = next(self._indices), self.now
        self._scheduler.start_frame(Frame(grey, index, index / 30), budget_ms, start)
        output = self._detector.detect(FinderRequest(Pyramid(grey), **request))
        self.elapsed_ms = 1000 * (self.now - start)
        return output


@pytest.mark.parametrize("factor", [0.25, 0.5, 1, 2, 3])
def test_a_frame_is_resized_to_the_training_size(factor):
    shape = (int(512 * factor), int(640 * factor))
    grey = draw_blobs([(int(160 * factor), int(320 * factor))], shape, int(8 * factor))
    output = (
        create_blob_finder().create_detector(*shape, FinderContext()).detect(FinderRequest(Pyramid(grey)))
    )
    assert output.candidates.boxes[0] == pytest.approx(np.array([158, 318, 12, 12]) * factor)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [((120, 160), 2.07), ((288, 384), 1), ((540, 700), 1), ((1024, 1280), 0.5), ((8, 8), 4)],
)
def test_frames_within_the_trained_range_keep_their_size(shape, expected):
    assert create_blob_finder(min_frame_size=(320, 256)).compute_scale(*shape) == pytest.approx(
        expected, abs=0.01
    )


def test_an_explicit_scale_overrides_the_frame_size():
    detector = create_blob_finder().create_detector(128, 160, FinderContext(scale=1.0))
    output = detector.detect(FinderRequest(Pyramid(draw_blobs([(40, 64)], (128, 160)))))
    assert output.candidates.boxes.tolist() == [[38, 62, 12, 12]]


def test_an_excessive_scale_is_rejected():
    with pytest.raises(InputError, match="megapixels"):
        create_blob_finder().create_detector(8000, 8000, FinderContext(scale=4.0))


def test_ground_resolution_sets_the_scale_with_hysteresis(monkeypatch):
    detector, grey = TimedDetector(monkeypatch, pixels_per_metre=20.0), draw_blobs([])
    for resolution in (20, 33, 15, 68, 61, 1000, None, 1):
        detector.detect(grey, pixels_per_metre=resolution, is_continuous=True)
    assert [shape[1] for shape, _ in detector.runs] == [640, 640, 640, 320, 320, 320, 640, 1280]


def test_candidates_beyond_the_limit_are_counted(monkeypatch):
    monkeypatch.setattr(scale_search, "MAX_CANDIDATES", 1000)
    grey = draw_blobs([(x, y) for x in range(8, 640, 16) for y in range(8, 512, 16)])
    output = (
        create_blob_finder().create_detector(512, 640, FinderContext()).detect(FinderRequest(Pyramid(grey)))
    )
    assert (len(output.candidates), output.unexamined) == (1000, 280)


def test_a_very_large_frame_is_searched_in_bounded_memory():
    grey = draw_blobs([(8, 8), (1784, 1792), (5992, 3992)], (4000, 6000))
    tracemalloc.start()
    output = (
        create_blob_finder()
        .create_detector(4000, 6000, FinderContext(scale=1.0))
        .detect(FinderRequest(Pyramid(grey)))
    )
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list_centres(output) == [[12, 12], [1788, 1796], [5995, 3995]]
    assert peak_bytes < grey.nbytes / 2


def test_a_frame_allocates_only_its_result():
    detector = create_finder(min_log_odds=4.0, level_count=3).create_detector(256, 320, FinderContext())
    request = FinderRequest(Pyramid(np.random.default_rng(0).integers(0, 256, (256, 320), np.uint8)))
    detector.detect(request)
    tracemalloc.start()
    detector.detect(request)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 8000


@pytest.mark.parametrize("budget_ms", [50, 38, 20, 8])
def test_a_budget_keeps_the_salient_part_of_an_independent_image(monkeypatch, budget_ms):
    detector, grey = TimedDetector(monkeypatch), draw_blobs([(560, 440)], size=60)
    assert not detector.detect(grey, 1000).degraded
    output = detector.detect(grey, budget_ms)
    assert output.degraded and 0.55 * budget_ms < detector.elapsed_ms <= budget_ms
    assert len(output.candidates) and not detector.detect(grey, 1000).degraded


def test_tiles_with_little_contrast_are_not_starved(monkeypatch):
    detector, grey = (
        TimedDetector(monkeypatch),
        draw_blobs([(x, y) for x in range(80, 640, 160) for y in range(8, 400, 32)]),
    )
    detector.detect(grey, 1000)
    for _ in range(20):
        assert detector.detect(grey, 58.5).degraded and detector.elapsed_ms <= 52
    shapes, masks = zip(*detector.runs[1:], strict=True)
    assert set(shapes) == {(512, 640)} and not masks[0][-3:].any() and np.logical_or.reduce(masks).all()


def test_a_budget_defers_tiles_without_tracks_in_turn(monkeypatch):
    detector, grey = TimedDetector(monkeypatch), draw_blobs([(240, 240), (560, 464)])
    detector.detect(grey, 1000)
    request = {"is_continuous": True, "track_boxes": np.float32([[238, 238, 12, 12]])}
    centres = []
    for _ in range(6):
        output = detector.detect(grey, 20, **request)
        assert output.degraded and detector.elapsed_ms <= 20
        centres.append(list_centres(output))
    assert all([244, 244] in found for found in centres)
    assert sum([564, 468] in found for found in centres) in (1, 2)
    assert np.logical_or.reduce([mask for _, mask in detector.runs[1:]]).all()


def test_no_tile_starves_when_tracks_fill_the_budget(monkeypatch):
    detector, grey = TimedDetector(monkeypatch), draw_blobs([])
    detector.detect(grey, 1000)
    for _ in range(30):
        detector.detect(grey, 1, is_continuous=True, track_boxes=np.float32([[0, 0, 640, 200]]))
    assert np.logical_or.reduce([mask for _, mask in detector.runs[1:]]).all()


def test_unchanged_tiles_are_reused_and_refreshed(monkeypatch):
    detector, changed = TimedDetector(monkeypatch), np.zeros((32, 40), bool)
    detector.detect(draw_blobs([(80, 80)]), is_continuous=True, changed_cells=changed)
    grey = draw_blobs([(80, 80), (400, 304), (560, 464)])
    changed[19, 25] = True  # the change at (560, 464) is not reported
    output = detector.detect(grey, is_continuous=True, changed_cells=changed)
    assert list_centres(output) == [[84, 84], [404, 308]]
    assert not output.degraded and detector.elapsed_ms < 12 * TILE_MS
    for _ in range(REFRESH_INTERVAL):
        output = detector.detect(grey, is_continuous=True, changed_cells=np.zeros_like(changed))
    assert list_centres(output) == [[84, 84], [404, 308], [564, 468]]


def test_tiles_are_not_reused_across_a_change_of_scale(monkeypatch):
    detector = TimedDetector(monkeypatch)
    detector.detect(draw_blobs([(80, 80)]), 1000)
    detector.detect(draw_blobs([]), 20)
    assert not list_centres(
        detector.detect(draw_blobs([]), is_continuous=True, changed_cells=np.zeros((32, 40), bool))
    )
