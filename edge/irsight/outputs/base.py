"""The interface between the frame loop and an output."""

from typing import Protocol

from irsight.core.result import Result


class Output:
    """Every method but `close` runs in the frame loop, so slow work belongs on a `BackgroundWriter`.

    An output validates its settings on construction but writes no file before the first result, so a run
    that fails to start destroys nothing.
    """

    failed = False
    """The output lost data, so the exit code must be 2."""

    def write(self, result: Result) -> None:
        """Consume one frame's result."""
        raise NotImplementedError

    def handle_idle(self) -> None:
        """Called about twice a second while a live source delivers no frame."""

    def write_final_events(self, result: Result) -> None:
        """Consume the `events` that end the open tracks, if they come after the last result was written."""

    def close(self) -> None:
        """Finish pending work, and log what was written or lost."""


class Region(Protocol):
    """The attributes that outputs read from a zone or line of `irsight.rules`."""

    @property
    def name(self) -> str: ...
    @property
    def points(self) -> tuple[tuple[float, float], ...]: ...
    @property
    def classes(self) -> tuple[str, ...]: ...
