"""The detection stage: runs the model's finder at the current frame size."""

from irsight.finders.base import Detector, Finder, FinderContext, FinderOutput, FinderRequest


class DetectionStage:
    """Keeps one detector, and replaces it when the frame size changes."""

    def __init__(self, finder: Finder, context: FinderContext) -> None:
        self._finder, self._context = finder, context
        self._shape: tuple[int, ...] = ()
        self._detector: Detector

    def detect(self, request: FinderRequest) -> FinderOutput:
        """Return the candidates of one frame."""
        shape = request.pyramid.image.shape
        if shape != self._shape:
            self._detector = self._finder.create_detector(shape[0], shape[1], self._context)
            self._shape = shape
        return self._detector.detect(request)
