"""Pack everything that a board without a network or a compiler needs into one directory.

This machine needs a network, to fetch the board's wheels.

examples:
  irsight bundle --board pi4 --model aerial -o bundle
  irsight bundle --board pi5 --config yard.toml -o bundle
  scp -r bundle pi: && ssh -t pi sudo sh bundle/install.sh
"""

import shlex
import signal
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from itertools import islice

import irsight
from irsight.app.config.parsers import parse_path
from irsight.app.signals import install_stop_handler
from irsight.boards.profile import list_board_names, load_board
from irsight.core.errors import InputError
from irsight.utils.text import escape_unprintable

TEST_FRAME_COUNT = 5


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options of `irsight bundle`."""
    names, add = list_board_names(), parser.add_argument
    systems = "; ".join(f"{name}: {', '.join(load_board(name).systems)}" for name in names)
    add("--board", required=True, metavar="B", help=f"{', '.join(names)}, or a TOML file")
    add("--os", metavar="SYSTEM", help=f"the board's system (default: the first of {systems})")
    add("-o", "--out", required=True, type=parse_path, metavar="DIR", help="a new or empty directory")
    add(
        "--config",
        type=parse_path,
        metavar="FILE.toml",
        help="the service's configuration, as for 'run'; the models and terrain that it names are included",
    )
    add("--model", metavar="M", help="a model file or a starter model's name; required without --config")
    add("--source", help="what the service reads (default: the attached Boson, Lepton or InfiRay camera)")
    add(
        "--test-frames",
        metavar="SOURCE",
        help=f"a source whose first {TEST_FRAME_COUNT} frames make the self-test (default: simulated frames)",
    )
    add("--no-python", action="store_true", help="include no Python, even where the system's own is too old")


def main(arguments: Namespace) -> int:
    """Write the bundle, and print how to install it."""
    from irsight_export.bundle.assemble import write_bundle
    from irsight_export.bundle.service_config import build_service_config

    board = load_board(arguments.board)
    system_name = board.resolve_system_name(arguments.os)
    if not (arguments.model or arguments.config):
        raise InputError("bundle needs --model or --config; see 'irsight bundle --help'")
    service = build_service_config(arguments.config, arguments.model, arguments.source)
    with irsight.open(arguments.test_frames) as source:
        images = [frame.image.copy() for frame in islice(source, TEST_FRAME_COUNT)]
    if not images:
        raise InputError(f"{source.name}: no frame could be read; give other --test-frames")
    with ExitStack() as stack:
        install_stop_handler(stack, _raise_interrupt)
        write_bundle(
            arguments.out, board, system_name, service, images, include_python=not arguments.no_python
        )

    system = board.systems[system_name]
    megabytes = sum(path.stat().st_size for path in arguments.out.rglob("*")) / 1e6
    lines = [f"{arguments.out}: {megabytes:.0f} MB for {board.title} with {system.title}."]
    if arguments.os is None and len(board.systems) > 1:
        lines.append(f"For another system, give --os {' or '.join(list(board.systems)[1:])}.")
    install_command = f"sudo sh {shlex.quote(arguments.out.resolve().name + '/install.sh')}"
    if system.carry_python and arguments.no_python:
        lines.append(f"Install Python {system.python} on the board first.")
        install_command += f" --python python{system.python}"
    lines.append(f"Copy the directory to the board, and run there: {install_command}")
    print(*map(escape_unprintable, lines), sep="\n")
    return 0


def _raise_interrupt(signal_number: int, _frame: object) -> None:
    """Unwind as for Ctrl-C, which stops the download and removes the partial bundle."""
    # A repeated signal would interrupt that clean-up.
    signal.signal(signal_number, signal.SIG_IGN)
    raise KeyboardInterrupt
