"""Correct a detector for one site, from a few of its own detections.

DATA is the directory that 'irsight review' wrote (a directory per class, with false alarms in `background`), or
frames with boxes. The recogniser re-scores the detections of --base and may add classes. Nothing is saved unless
cross-validation shows a gain.

examples:
  irsight train recogniser marks --base ground -o quay.irs
  irsight train recogniser labelled-frames --base ground --count 100 -o quay.irs
  irsight train recogniser marks --base ground --features msmf-clbp+hog-fv --head mk-tradaboost -o quay.irs
"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from irsight.core.errors import InputError
from irsight.model import Model
from irsight.utils.text import escape_unprintable
from irsight_export.commands import classifier_options

if TYPE_CHECKING:
    from irsight_export.training.recogniser.examples import Example

DEFAULT_COUNT = 100


def add_arguments(parser: ArgumentParser) -> None:
    classifier_options.add_arguments(parser, "scc-oc-rltp", "rbf-svm")
    parser.add_argument(
        "--count",
        metavar="N",
        type=int,
        help=f"use at most N detections of each class (default: {DEFAULT_COUNT} from frames; all chips)",
    )


def train(arguments: Namespace, base: Model | None) -> Model:
    """Return `base` with a site recogniser, and print its cross-validated gain."""
    # scikit-learn takes a second to import, which --help and usage errors should not wait for.
    from irsight_export.training.recogniser.examples import read_examples
    from irsight_export.training.recogniser.train import RecogniserOptions, train_site_recogniser

    if base is None or base.finder is None:
        cause = "--base is missing" if base is None else f"{base.name}: has no finder"
        raise InputError(f"{cause}; give the detector to correct, such as --base ground")
    if arguments.count is not None and arguments.count < 1:
        raise InputError(f"--count must be positive, got {arguments.count}")
    options = RecogniserOptions(
        arguments.features, arguments.head, classifier_options.get_bin_count(arguments), arguments.seed
    )
    examples, base_examples = _load_examples(arguments, base)
    # Other heads cannot discount wrong labels, so they never get the chips that the base model labelled.
    auxiliary = base_examples if arguments.head == "mk-tradaboost" else []
    if arguments.auxiliary:
        auxiliary = read_examples(arguments.auxiliary, base, allow_colour=True)
    model, gains = train_site_recogniser(base, examples, auxiliary, options, arguments.data.resolve().name)
    assert model.recogniser is not None
    lines = [f"Trained on {model.about['chips']['data']}", model.recogniser.summary()]
    for line in (*lines, *(f"Cross-validated gain: {gain}" for gain in gains)):
        print(escape_unprintable(line))
    return model


def _load_examples(arguments: Namespace, base: Model) -> "tuple[list[Example], list[Example]]":
    """Return the labelled examples in DATA, and its other detections with the labels that `base` gives them."""
    from irsight_export.datasets.boxes import NoBoxesError, read_dataset
    from irsight_export.training.recogniser import examples, mining

    try:
        dataset = read_dataset(arguments.data, allow_colour=arguments.allow_colour)
    except NoBoxesError:
        marked = examples.read_examples(arguments.data, base, allow_colour=arguments.allow_colour)
        if arguments.count:
            marked = mining.select_examples(marked, arguments.count, arguments.seed)[0]
        return marked, examples.read_unreviewed_examples(arguments.data, base)
    mined = mining.mine_examples(dataset, base)
    selected, others = mining.select_examples(mined, arguments.count or DEFAULT_COUNT, arguments.seed)
    return selected, examples.label_by_finder(others, base)
