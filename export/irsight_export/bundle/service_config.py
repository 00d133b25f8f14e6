"""The service's configuration file, rewritten to refer to the files that the bundle installs."""

import logging
import os
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomlkit

from irsight.app.config import RunConfig
from irsight.app.config.cameras import build_camera_configs
from irsight.app.config.file import read_config_file
from irsight.app.pipeline_factory import load_pipeline
from irsight.core.errors import InputError
from irsight.model import Model
from irsight.utils import resources

log = logging.getLogger(__name__)

TEMPLATE_PATH = resources.ROOT / "deploy/irsight.toml"
_DEFAULT_MODEL = "hotspot"
_RELEASE_DIRECTORY = "/opt/irsight/current"
_WRITABLE_DIRECTORIES = ("/var/lib/irsight", "/var/log/irsight", "/dev")
_OUTPUT_KEYS = ("out", "events", "video", "picture", "record", "snapshots", "clips", "map", "report")
_INPUT_FILE_KEYS = ("terrain", "pose")
_LIVE_POSE_PREFIXES = ("/dev/", "tcp", "udp")

Table = MutableMapping[str, Any]


@dataclass
class ServiceConfig:
    """The text of the board's `irsight.toml`, and everything that it depends on."""

    text: str = ""
    is_custom: bool = False
    """The user supplied the file, so it replaces an installed configuration."""
    models: dict[str, Model] = field(default_factory=dict)
    """By path in the bundle."""
    files: dict[str, Path] = field(default_factory=dict)
    """The host's path of each other input file, by path in the bundle."""
    extras: set[str] = field(default_factory=lambda: {"mqtt"})
    """`mqtt` is always included, because it is small and an offline board cannot add it later."""
    serial_devices: set[str] = field(default_factory=set)


def build_service_config(config_path: Path | None, model: str | None, source: str | None) -> ServiceConfig:
    """Validate and rewrite the file at `config_path`, or the template. `model` and `source` override its keys."""
    path = config_path or TEMPLATE_PATH
    config_file = read_config_file(path, RunConfig)
    if source and len(config_file.cameras) > 1:
        raise InputError(f"{path}: each camera has its own source; omit --source")
    # A configuration that the service would reject is rejected here, before anything is downloaded.
    for config in build_camera_configs(RunConfig, config_file, {"model": model} if model else {}):
        load_pipeline(
            replace(config.pipeline, model=config.pipeline.model or _DEFAULT_MODEL),
            config.source,
            config.rules,
        )

    document = tomlkit.parse(path.read_text("utf-8-sig"))
    _apply_defaults(
        document, [config_file.shared | values for values in config_file.cameras.values() or [{}]]
    )
    document = tomlkit.parse(tomlkit.dumps(document))  # so that added keys are visited in file order
    service = ServiceConfig(is_custom=config_path is not None)
    model_paths: dict[str, str] = {}
    for table, key in _iterate_string_entries(document):
        option, value = key.lower(), str(table[key])
        if option == "source" and source:
            table[key] = source
        elif option == "model":
            name = model or os.path.expanduser(value)
            if name not in model_paths:
                model_paths[name] = f"model-{len(model_paths) + 1}.irs" if model_paths else "model.irs"
                service.models[model_paths[name]] = Model.load(name)
            table[key] = f"{_RELEASE_DIRECTORY}/{model_paths[name]}"
        elif option in _INPUT_FILE_KEYS:
            table[key] = _add_input(service, option, value)
        elif option in _OUTPUT_KEYS and not _is_writable_by_service(value):
            log.warning(
                "%s: the service cannot write %s = %s; use a relative path, which is below /var/lib/irsight, "
                "or add ReadWritePaths= with 'systemctl edit irsight'",
                *(path, option, value),
            )
    service.text = tomlkit.dumps(document)
    return service


def _is_writable_by_service(path: str) -> bool:
    return not path.startswith("/") or any(map(Path(path).is_relative_to, _WRITABLE_DIRECTORIES))


def _apply_defaults(document: Table, camera_options: list[dict[str, Any]]) -> None:
    """Add the top-level keys that a camera lacks, where the default of `run` does not suit a service."""
    template = tomlkit.parse(TEMPLATE_PATH.read_text()).unwrap()
    defaults = {"source": template["source"], "model": _DEFAULT_MODEL, "events": template["events"]}
    for key, value in defaults.items():
        # Without `events` or `out`, every frame's line would go to the journal.
        alternatives = {key, "out"} if key == "events" else {key}
        if any(alternatives.isdisjoint(options) for options in camera_options):
            document[key] = value


def _iterate_string_entries(value: Any) -> Iterator[tuple[Table, str]]:
    """Yield the table and key of every string in a TOML value, at any depth."""
    if isinstance(value, MutableMapping):
        for key in list(value):
            if isinstance(value[key], str):
                yield value, key
            else:
                yield from _iterate_string_entries(value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _iterate_string_entries(item)


def _add_input(service: ServiceConfig, option: str, value: str) -> str:
    """Record what a `terrain` or `pose` value needs on the board, and return the value to use there."""
    path = Path(os.path.expanduser(value))
    is_file = path.is_file()
    if not is_file and (option == "terrain" or not value.startswith(_LIVE_POSE_PREFIXES)):
        raise InputError(f"{value}: no such {option} file; check the name")
    if option == "terrain":
        service.extras.add("terrain")
    elif not is_file or path.suffix.lower() == ".tlog":
        service.extras.add("mavlink")
    if not is_file:
        if value.startswith("/dev/"):
            service.serial_devices.add(value.partition(",")[0])
        return value
    bundle_paths = {host_path: name for name, host_path in service.files.items()}
    name = bundle_paths.get(path, f"inputs/{option}-{len(service.files) + 1}{path.suffix}")
    service.files[name] = path
    return f"{_RELEASE_DIRECTORY}/{name}"
