"""Write a model's CNN finder and classifier heads as standard ONNX files, for TensorRT or an NPU.

The directory also gets a README.md that describes the pre- and post-processing, and its values as JSON.
"""

import argparse
import logging
from pathlib import Path

from irsight.core.errors import InputError
from irsight.finders.cnn import CnnFinder
from irsight.model import Model
from irsight.utils.file_io import replace_atomically
from irsight_export.onnx_export.model_files import export_model

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file, or a starter model's name")
    parser.add_argument(
        "-o", "--out", metavar="DIRECTORY", type=Path, required=True, help="a new or empty directory"
    )


def main(arguments: argparse.Namespace) -> int:
    model, directory = Model.load(arguments.model), arguments.out
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"{directory}: exists and is not an empty directory; give a new or empty directory")
    files = export_model(model)
    if model.finder is not None and not isinstance(model.finder, CnnFinder):
        problem = f"{model.name}: its {model.finder.kind} finder has no ONNX form"
        if not files:
            raise InputError(f"{problem}; train a CNN finder with 'irsight train detector'")
        log.warning("%s, so only its classifier heads are exported", problem)
    with replace_atomically(directory, directory=True) as temporary:
        for name, data in files.items():
            (temporary / name).write_bytes(data)
    log.info("wrote %s to %s", ", ".join(files), directory)
    return 0
