"""Rerun the papers' comparisons, and refresh the tables and plots of docs/papers.md."""

import argparse
import sys
import time
from importlib import import_module
from pathlib import Path

from irsight.core.errors import InputError
from irsight.utils.file_io import write_atomically
from profiles.papers.results import Setup, Table

COMPARISONS = (
    "textures",
    "operators",
    "selection",
    "pedestrians",
    "scenes",
    "ablation",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m profiles.papers", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory of the public data sets")
    parser.add_argument("--only", nargs="+", choices=COMPARISONS, default=COMPARISONS)
    parser.add_argument("--trials", type=int, default=Setup.trial_count, help="seeded trials (default 10)")
    parser.add_argument("--page", type=Path, default=Path(__file__).parents[2] / "docs" / "papers.md")
    arguments = parser.parse_args()
    if not arguments.data.is_dir() or arguments.trials < 1:
        parser.error("--data must be a directory, and --trials at least 1")
    page: Path = arguments.page
    page.parent.mkdir(parents=True, exist_ok=True)
    for name in arguments.only:
        start = time.process_time()
        for result in import_module(f"profiles.papers.{name}").run_comparison(
            Setup(arguments.data, arguments.trials)
        ):
            if isinstance(result, Table):
                print(f"{result.name}\n{result.format_markdown()}", flush=True)
                text = page.read_text("utf-8") if page.exists() else ""
                write_atomically(page, result.insert_into_page(text).encode())
            else:
                result.save(page.parent / "papers" / f"{result.name}.png")
        print(f"{name}: {time.process_time() - start:.0f} s of processor time", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
