"""Check this machine: run each dependency, model and installed extra, then inspect cameras and the processor.

Each problem is printed with its remedy. The exit code is 1 if a check failed; a warning leaves it 0.
"""

import json
import platform
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from irsight import __version__
from irsight.boards.sensors import Sensors
from irsight.core.errors import InputError
from irsight.health.hardware import check_cameras, check_processor
from irsight.health.software import check_software
from irsight.utils.text import escape_unprintable


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options of `irsight doctor`."""
    parser.add_argument("--json", action="store_true", help="print the checks as JSON")
    parser.add_argument("--software", action="store_true", help="skip the camera and processor checks")
    parser.add_argument(
        "--bundle",
        type=Path,
        metavar="DIR",
        help="run this bundle's self-test (default: the installed bundle's)",
    )


def main(arguments: Namespace) -> int:
    """Print the checks, and return the exit code."""
    if arguments.bundle and not (arguments.bundle / "selftest").is_dir():
        raise InputError(f"{arguments.bundle}: has no self-test; give a directory made by 'irsight bundle'")
    sensors = Sensors()
    pending = check_software(arguments.bundle or Path(sys.prefix))
    if not arguments.software:
        pending = chain(pending, check_cameras(), check_processor(sensors))
    machine = f"irsight {__version__} on {sensors.get_machine_name()}, Python {platform.python_version()}"

    if arguments.json:
        checks = list(pending)
        print(json.dumps({"machine": machine, "checks": list(map(asdict, checks))}, indent=1))
    else:
        print(machine)
        checks = []
        for check in pending:
            checks.append(check)
            print(f"{check.status:8} {check.name:12} {escape_unprintable(check.detail)}", flush=True)
            if check.remedy:
                print(f"{'':8} {'remedy:':>12} {check.remedy}")
    return int(any(check.status == "failed" for check in checks))
