"""List the attached cameras and how each would be read. Cameras that are in use are not disturbed."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from irsight.sources.v4l2.discovery import list_cameras
from irsight.utils.text import escape_unprintable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON list")


def main(arguments: Namespace) -> int:
    cameras = list_cameras()
    if arguments.json:
        print(json.dumps([asdict(camera) for camera in cameras]))
        return 0
    if not cameras:
        print(
            "No camera found. Plug one in and check that 'lsusb' lists it; a container needs --device.\n"
            "Seek, MLX90640 and Jetson CSI cameras are read through a pipe: see docs/cameras.md."
        )
    for camera in cameras:
        print(
            f"{camera.path}  {escape_unprintable(camera.name or 'unnamed')}"
            + (f" ({camera.usb_id})" if camera.usb_id else "")
        )
        if camera.reading:
            print(f"  reads    {camera.reading}")
        print(f"  problem  {camera.problem}" if camera.problem else f"  try      irsight run {camera.path}")
    return 0
