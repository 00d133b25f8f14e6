"""Progress bars on a terminal, and a parallel map."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Item = TypeVar("Item")
Output = TypeVar("Output")


def show_progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterable[Item]:
    """Iterate over `items`, with a progress bar if standard error is a terminal."""
    return tqdm(items, title, total, leave=False, disable=None)


def map_in_parallel(function: Callable[[Any], Output], items: Sequence[Any], title: str) -> list[Output]:
    """Return `function` of each item, in order. Uses threads: kernels, BLAS and decoders release the GIL."""
    outputs = Parallel(n_jobs=-1, prefer="threads", return_as="generator")(map(delayed(function), items))
    return list(show_progress(outputs, title, len(items)))
