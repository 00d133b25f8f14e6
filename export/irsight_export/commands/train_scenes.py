"""Train a scene classifier from a directory of whole frames per class.

HOG+LCM encodes positions in the frame, so it suits a level camera and needs varied frames. The reported accuracy
is on the last fifth of each class, from a model trained without it. A frame unlike the training frames gets no
scene.

examples:
  irsight train scenes backgrounds -o scenes.irs
  irsight train detector frames --base scenes.irs -o harbour.irs
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from irsight.features.layered_hog import SIDE
from irsight.model import Model
from irsight_export.commands import classifier_options
from irsight_export.datasets.class_directories import ClassDirectories


def add_arguments(parser: ArgumentParser) -> None:
    classifier_options.add_arguments(parser, "hog-lcm", "linear-svm")


def train(arguments: Namespace, base: Model | None) -> Model:
    """Return `base`, or an empty model, with a new scene classifier."""
    data = ClassDirectories.find(arguments.data)
    scene, metadata = classifier_options.train_from_directories(arguments, data, (SIDE, SIDE), is_scene=True)
    base = base or Model()
    return replace(
        base,
        scene=scene,
        selects_model=False,
        # The thresholds by scene were fitted to the previous classifier's labels.
        decision=base.decision and replace(base.decision, scenes={}),
        about={stage: entries for stage, entries in base.about.items() if stage != "scene"}
        | {"scene": metadata},
    )
