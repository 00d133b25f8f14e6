"""Find targets in a live camera, a video or images, and write one line of JSON per frame.

At a terminal, a live summary replaces the lines. Without SOURCE, a simulated sea camera plays for a few
seconds, or with --preview until it is stopped.

examples:
  irsight run /dev/video0 --model ground --preview
  irsight run /dev/video0 --model ground --line gate=80,0,80,120 --snapshots snapshots --mqtt mqtt://hub
  irsight run flight.mp4 --model aerial --map targets.kml --video annotated.mp4
  irsight run --config cameras.toml
"""

import re
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from irsight.app.config import RunConfig
from irsight.app.config.outputs import PREVIEW_PORT
from irsight.app.output_factory import validate_outputs
from irsight.app.runner import run_camera
from irsight.commands.options import add_config_argument, add_options, load_configs
from irsight.core.errors import InputError

_PREVIEW_ADDRESS = re.compile(r"\s*([^/@]*:)?\d+\s*")


def add_arguments(parser: ArgumentParser) -> None:
    add_config_argument(parser)
    add_options(parser, RunConfig)


def main(arguments: Namespace) -> int:
    configs = [_resolve_preview(config) for config in load_configs(RunConfig, arguments)]
    if len(configs) == 1:
        validate_outputs(configs[0], arguments.config)
        return run_camera(configs[0])
    from irsight.app.supervisor import Supervisor, validate_cameras

    validate_cameras(configs, arguments.config)
    return Supervisor(configs).run_cameras()


def _resolve_preview(config: RunConfig) -> RunConfig:
    """In `--preview /dev/video0`, argparse takes the source for the preview's optional address.

    A simulated camera loops while it is previewed.
    """
    source, address = config.source, config.outputs.preview
    if address and not _PREVIEW_ADDRESS.fullmatch(address):
        if source.source is not None:
            raise InputError("--preview: expected PORT or HOST:PORT, such as 9000 or 0.0.0.0:8642")
        source, address = replace(source, source=address), str(PREVIEW_PORT)
    if address and source.source is None:
        source = replace(source, loop=True)
    return replace(config, source=source, outputs=replace(config.outputs, preview=address))
