"""A minimal thread pool. The kernels and onnxruntime release the GIL, so they run in parallel."""

import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue

import numpy as np

Job = Callable[[int], None]
_MIN_ROWS_PER_THREAD = 10
"""Fewer rows than this take less time than waking a thread."""


class ThreadPool:
    """`count` threads, the caller's included. A `concurrent.futures` dispatch would cost a tenth of a frame."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._jobs: list[SimpleQueue[Job | None]] = [SimpleQueue() for _ in range(count - 1)]
        self._done: SimpleQueue[BaseException | None] = SimpleQueue()
        for index, jobs in enumerate(self._jobs, 1):
            threading.Thread(target=_run_worker, args=(index, jobs, self._done), daemon=True).start()
            weakref.finalize(self, jobs.put, None)

    def run(self, job: Job, count: int) -> None:
        """Call `job(0)` to `job(count - 1)`, each on its own thread, and wait for them all."""
        queues = self._jobs[: count - 1]
        for jobs in queues:
            jobs.put(job)
        try:
            job(0)
        finally:
            errors = [self._done.get() for _ in queues]
        for error in errors:
            if error is not None:
                raise error

    def split(self, function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Return `function(rows)`, computed in parallel. `function` must treat each row independently."""
        part_count = min(self.count, len(rows) // _MIN_ROWS_PER_THREAD)
        if part_count < 2:
            return function(rows)
        results = [rows] * part_count

        def process_part(i: int) -> None:
            results[i] = function(rows[i::part_count].copy())

        self.run(process_part, part_count)
        merged = np.empty((len(rows), *results[0].shape[1:]), results[0].dtype)
        for i, result in enumerate(results):
            merged[i::part_count] = result
        return merged


def _run_worker(
    index: int, jobs: "SimpleQueue[Job | None]", done: "SimpleQueue[BaseException | None]"
) -> None:
    while (job := jobs.get()) is not None:
        try:
            job(index)
        except BaseException as error:
            done.put(error)
        else:
            done.put(None)
        del job  # it may be all that keeps the pipeline, and so this thread, alive
