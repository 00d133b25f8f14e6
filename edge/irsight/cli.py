"""The `irsight` command: it imports only the selected subcommand, and converts errors into exit codes."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import NoReturn

from irsight import __version__
from irsight.app.console import configure_logging
from irsight.app.exit_codes import run_with_exit_code
from irsight.app.garbage_collection import defer_collections
from irsight.core.errors import InputError

# `PACKAGE.commands.NAME` has `add_arguments(parser)` and `main(arguments) -> int`; its docstring is its help.
COMMANDS = {
    "run": ("irsight", "find targets in a live camera, a video or images"),
    "classify": ("irsight", "classify whole images with a chip or scene model"),
    "cameras": ("irsight", "list attached cameras and how they would be read"),
    "record": ("irsight", "record a source losslessly"),
    "dataset": ("irsight", "extract frames or chips to label"),
    "review": ("irsight_export", "mark detections as right or wrong in a browser"),
    "train": ("irsight_export", "train a detector, a recogniser, a chip classifier or a scene classifier"),
    "evaluate": ("irsight_export", "score a model on labelled data"),
    "export": ("irsight_export", "write a model's detector as a standard ONNX file"),
    "profile": ("irsight", "measure latency, frame by frame"),
    "bundle": ("irsight_export", "package everything that a board needs"),
    "doctor": ("irsight", "check this machine and suggest remedies"),
    "info": ("irsight", "describe a model, or list the starter models"),
}
# Workstation classes that a runtime command loads on request, as `arguments.extensions`.
EXTENSIONS = {"teacher": "irsight_export.teacher.labeller:TeacherLabeller"}
_REAL_TIME_COMMANDS = ("run", "record", "profile")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")


def create_command_parser(name: str) -> argparse.ArgumentParser:
    """Import the subcommand `name` and return its parser, whose result has the command's `main`."""
    module = import_module(f"{COMMANDS[name][0]}.commands.{name}")
    parser = _Parser(
        prog=f"irsight {name}",
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    parser.set_defaults(command_main=module.main, extensions=EXTENSIONS)
    return parser


def _handle_top_level(argv: Sequence[str]) -> NoReturn:
    """Print the help or the version, or reject an unknown command."""
    parser = _Parser(prog="irsight", description="Target recognition for thermal cameras.")
    parser.add_argument("--version", action="version", version=f"irsight {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(argv or ["--help"])
    parser.error("the command must be the first argument")


def _attach_negative_lists(arguments: Sequence[str]) -> list[str]:
    """Rewrite `--mount -90,0,0` as `--mount=-90,0,0`; before Python 3.14, argparse takes the value for a flag."""
    attached: list[str] = []
    for argument in arguments:
        if attached and re.fullmatch(r"--[\w-]+", attached[-1]) and re.match(r"-[\d.]+,", argument):
            attached[-1] += f"={argument}"
        else:
            attached.append(argument)
    return attached


def _dispatch_command(argv: Sequence[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        _handle_top_level(argv)
    try:
        parser = create_command_parser(argv[0])
        arguments, unknown = parser.parse_known_args(_attach_negative_lists(argv[1:]))
        if unknown:
            is_extra_source = "SOURCE]" in parser.format_usage() and not unknown[0].startswith("-")
            hint = " (one SOURCE is accepted; for many images, give their directory)" * is_extra_source
            parser.error(f"unrecognized arguments: {' '.join(unknown[:3])}{hint}")
        return int(arguments.command_main(arguments))
    except ModuleNotFoundError as error:
        if COMMANDS[argv[0]][0] != "irsight_export":
            raise
        raise InputError(
            f"'{argv[0]}' needs {error.name}; in irsight's source directory, run: pip install '.[train]'"
        ) from None


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (default: the process's own) and return its exit code."""
    command_line = sys.argv[1:] if argv is None else argv
    # cron and init scripts may leave these closed; the null device takes the lowest free descriptor.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    configure_logging()
    with ExitStack() as stack:
        if command_line and command_line[0] in _REAL_TIME_COMMANDS:
            # They multiply no large matrices, and starting a BLAS thread pool delays the first result.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
            stack.enter_context(defer_collections())
        return run_with_exit_code(lambda: _dispatch_command(command_line))
