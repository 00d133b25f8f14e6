"""A model: the stages of a pipeline, each optional, and its metadata."""

import os
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from irsight.core.errors import InputError
from irsight.core.validation import require
from irsight.finders.base import Finder
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model.archive import read_archive, write_archive
from irsight.model.score_fusion import BACKGROUND, ScoreFusion
from irsight.utils.text import escape_unprintable

if TYPE_CHECKING:
    from irsight.classification.classifier import Classifier
    from irsight.tracking.history import HistoryClassifier
    from irsight.tracking.motion_evidence import MotionWeights

PRETRAINED_MODELS = ("hotspot", "ground", "aerial", "sky", "sea", "auto")
PRETRAINED_DIRECTORY = Path(__file__).parent / "pretrained"

# Classes are named by import path, so that a model loads only the code that it uses.
_FINDER_CLASSES = {
    "contrast": "irsight.finders.contrast:ContrastFinder",
    "cnn": "irsight.finders.cnn.finder:CnnFinder",
    "yolo": "irsight.finders.yolo.finder:YoloFinder",
    "cascade": "irsight.finders.cascade.finder:CascadeFinder",
}
_STAGE_CLASSES = {
    "scene": "irsight.classification.classifier:Classifier",
    "recogniser": "irsight.classification.classifier:Classifier",
    "decision": "irsight.model.score_fusion:ScoreFusion",
    "history": "irsight.tracking.history:HistoryClassifier",
    "motion": "irsight.tracking.motion_evidence:MotionWeights",
}
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    ArithmeticError,
    MemoryError,
    OSError,
)
_HOTSPOT_METADATA = {
    "detector": {
        "data": "none: it is the contrast finder with its default settings",
        "viewpoint": "any",
        "limits": "It reports anything warmer than its surroundings, lamps and chimneys too, with no class.",
    }
}


@dataclass(frozen=True, eq=False)
class Model:
    """The stored stages. Their field names are also their keys in the model file."""

    grey: IntensityNormaliser = field(default_factory=IntensityNormaliser)
    scene: "Classifier | None" = None
    finder: Finder | None = None
    recogniser: "Classifier | None" = None
    decision: ScoreFusion | None = None
    about: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each of `detector`, `scene` and `chips` that the model has: its data, credit, limits and metrics."""
    name: str = "model"
    motion: "MotionWeights | None" = None
    """How a background model adjusts the finder's scores on a fixed camera; None disables it."""
    history: "HistoryClassifier | None" = None
    selects_model: bool = False
    """The scene classifier's labels name the starter model to run."""

    def __post_init__(self) -> None:
        if self.finder is not None and self.decision is None:
            object.__setattr__(self, "decision", ScoreFusion())
        fusion, finder_class_count = self.decision, getattr(self.finder, "class_count", 0)
        if fusion is not None:
            require(
                fusion.accepts_finder(finder_class_count),
                f"the finder's {finder_class_count} classes do not match the model's {len(fusion.classes)}",
            )
            require(
                self.recogniser is None or len(fusion.class_indices) == len(self.recogniser.classes),
                "the recogniser's classes do not match the class index map",
            )
        require(
            self.history is None or len(self.history.weights) <= len(self.classes),
            "the history classifier has more classes than the model",
        )
        require(
            not self.selects_model
            or (self.scene and set(self.scene.classes) <= {*PRETRAINED_MODELS} - {"auto"}),
            "the scene labels must be the names of starter models",
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels that a detector reports or, without a finder, the classifier's labels."""
        stage = self.decision or self.recogniser or self.scene
        return tuple(stage.classes) if stage else ()

    def summary(self) -> str:
        """Return one line on the model's classes and training data, which reveals a mismatch with a source."""
        metadata = self.about.get("detector", {})
        task = (
            "finds" if self.finder else "classifies chips as" if self.recogniser else "classifies scenes as"
        )
        classes = [name for name in self.classes if name != BACKGROUND or not self.finder]
        parts = [f"{self.name} {'selects among' if self.selects_model else task} {', '.join(classes)}"]
        if "viewpoint" in metadata:
            parts.append(f"viewpoint: {metadata['viewpoint']}")
        if "frame_size" in metadata:
            parts.append(
                f"trained on {metadata['frame_size']} frames with targets of {metadata.get('target_size')}"
            )
        return escape_unprintable("; ".join(parts))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path` atomically, in the current format."""
        manifest: dict[str, Any] = {"about": self.about, "grey": self.grey.to_dict()}
        if self.finder is not None:
            manifest["finder"] = {"kind": self.finder.kind, "settings": self.finder.to_dict()}
        manifest |= {
            key: stage.to_dict() for key in _STAGE_CLASSES if (stage := getattr(self, key)) is not None
        }
        if self.selects_model:
            manifest["selects_model"] = True
        write_archive(Path(path), manifest)

    @classmethod
    def load(cls, name: str | os.PathLike[str]) -> "Model":
        """Load a starter model by name, a model file (`./NAME` if it has such a name), or a YOLO `.onnx`."""
        if name == "hotspot":
            return cls(
                finder=resolve_name(_FINDER_CLASSES["contrast"])(), about=_HOTSPOT_METADATA, name="hotspot"
            )
        path = PRETRAINED_DIRECTORY / f"{name}.irs" if name in PRETRAINED_MODELS else Path(name)
        if not path.is_file():
            raise InputError(
                f"{name}: no such model file; give a file or one of {', '.join(PRETRAINED_MODELS)}"
            )
        path.open("rb").close()  # a permission error must not be reported as corruption
        if path.suffix.lower() == ".onnx":
            from irsight.model.onnx_import import load_onnx_stages

            return cls(**load_onnx_stages(path), name=os.fspath(name))
        try:
            model = cls._from_manifest(read_archive(path), os.fspath(name))
        except _CORRUPTION_ERRORS as error:
            if isinstance(error, InputError) and str(error).startswith(str(path)):
                raise
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path}: is damaged or not a model ({cause}); copy or train it again"
            ) from error
        return replace(model, selects_model=True) if name == "auto" else model

    @classmethod
    def _from_manifest(cls, manifest: dict[str, Any], name: str) -> "Model":
        stages = {
            key: resolve_name(class_path).from_dict(manifest[key])
            for key, class_path in _STAGE_CLASSES.items()
            if key in manifest
        }
        if finder := manifest.get("finder"):
            stages["finder"] = resolve_name(_FINDER_CLASSES[finder["kind"]]).from_dict(finder["settings"])
        require(stages.keys() & {"scene", "finder", "recogniser"}, "it has no stage")
        require(
            all(isinstance(part, dict) for part in manifest["about"].values()), "'about' must hold objects"
        )
        return cls(
            IntensityNormaliser.from_dict(manifest["grey"]),
            about=manifest["about"],
            name=name,
            selects_model=bool(manifest.get("selects_model")),
            **stages,
        )
