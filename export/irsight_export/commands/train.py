"""Train a model from labelled data, and save it as one file."""

import argparse
import os
import shutil
from dataclasses import replace
from importlib import import_module
from itertools import count
from pathlib import Path

from irsight.core.errors import InputError
from irsight.model import Model
from irsight.model.archive import is_archive
from irsight.utils.file_io import replace_atomically
from irsight.utils.text import escape_unprintable

# For each kind: its key in `Model.about`, and its summary. `train_KIND` has `add_arguments` and `train`.
KINDS = {
    "detector": ("detector", "from frames with boxes: a new or fine-tuned finder"),
    "recogniser": ("chips", "from reviewed chips or frames with boxes: a site recogniser behind --base"),
    "chips": ("chips", "from a directory of cropped targets per class"),
    "scenes": ("scene", "from a directory of whole frames per class"),
}
_MAX_SEED = 2**32 - 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(title="what to train", metavar="KIND", dest="kind", required=True)
    for kind, (_, summary) in KINDS.items():
        module = import_module(f"irsight_export.commands.train_{kind}")
        subparser = kinds.add_parser(
            kind,
            help=summary,
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        subparser.add_argument("data", metavar="DATA", type=Path, help="the data set's directory")
        subparser.add_argument(
            "-o",
            "--out",
            metavar="FILE",
            type=Path,
            required=True,
            help="the model to write; an existing model is kept under a numbered name",
        )
        subparser.add_argument("--base", metavar="M", help="the model to start from")
        subparser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
        subparser.add_argument("--credit", metavar="TEXT", help="the data's attribution, stored in the model")
        subparser.add_argument(
            "--allow-colour", action="store_true", help="use the brightness of colour images in DATA"
        )
        module.add_arguments(subparser)
        subparser.set_defaults(train=module.train)


def main(arguments: argparse.Namespace) -> int:
    if not 0 <= arguments.seed <= _MAX_SEED:
        raise InputError(f"--seed must be from 0 to {_MAX_SEED}, got {arguments.seed}")
    _check_destination(arguments.out)
    model: Model = arguments.train(arguments, Model.load(arguments.base) if arguments.base else None)
    if arguments.credit:
        stage = KINDS[arguments.kind][0]
        model = replace(
            model, about=model.about | {stage: model.about.get(stage, {}) | {"credit": arguments.credit}}
        )
    if arguments.out.is_file() and arguments.out.stat().st_size:
        print(escape_unprintable(f"Kept the previous model as {_copy_to_numbered_name(arguments.out)}"))
    model.save(arguments.out)
    print(escape_unprintable(f"Wrote {arguments.out} ({arguments.out.stat().st_size / 1e3:,.0f} kB)"))
    return 0


def _check_destination(path: Path) -> None:
    """Reject, before training starts, a path that cannot be written or that holds something else."""
    if path.is_dir():
        raise InputError(f"{path}: is a directory; give a file name, such as {path / 'model.irs'}")
    if path.exists() and not (path.is_file() and (is_archive(path) or not path.stat().st_size)):
        raise InputError(f"{path}: exists and is not a model; choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: its directory is not writable; choose another")


def _copy_to_numbered_name(path: Path) -> Path:
    """Copy `NAME.irs` to the first unused `NAME.N.irs`. Copying keeps `path` valid for a running service."""
    candidates = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(1))
    backup_path = next(candidate for candidate in candidates if not os.path.lexists(candidate))
    with replace_atomically(backup_path) as temporary:
        shutil.copy2(path, temporary)
    return backup_path
