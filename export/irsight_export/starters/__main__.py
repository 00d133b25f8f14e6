"""Rebuild the starter models from the public data sets (docs/benchmarks.md). The CNN recipes suit a GPU."""

import argparse
import logging
from importlib import import_module
from pathlib import Path

from irsight.model.model import PRETRAINED_DIRECTORY

NAMES = ("aerial", "ground", "sky", "sea", "auto")
"""Each is a module with `build(data_directory) -> Model`."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m irsight_export.starters", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory of the public data sets")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES, help="the models to build")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    for name in arguments.only:
        model = import_module(f"irsight_export.starters.{name}").build(arguments.data)
        model.save(PRETRAINED_DIRECTORY / f"{name}.irs")
        print(f"{name}: {model.about.get('detector', {}).get('held_out', 'written')}", flush=True)


if __name__ == "__main__":
    main()
