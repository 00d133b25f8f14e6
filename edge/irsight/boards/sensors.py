"""Clock, temperature, throttling and power settings. A value that the machine does not report is None."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

# Bits 0 to 3 of the Raspberry Pi firmware's flags are the current state. Bits 16 to 19 are their sticky copies.
_PI_CAUSES = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
_PI_STICKY_SHIFT = 16
_PI_FLAGS_PATH = "sys/devices/platform/soc/soc:firmware/get_throttled"
_COMMAND_TIMEOUT_S = 2


@dataclass(frozen=True)
class SensorReading:
    """One sample of the sensors."""

    clock_mhz: float | None
    temperature_c: float | None
    throttling: list[str] | None
    """The current causes of throttling."""
    throttled_since_boot: list[str] | None


class Sensors:
    """Reads sysfs and procfs below `root`, and runs the vendors' tools."""

    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self._cpu_directory = root / "sys/devices/system/cpu"
        # Zones are selected by type: their numbers differ between Jetsons, and reading an inactive one can hang.
        self._thermal_zones = self._find_thermal_devices("thermal_zone*", "cpu|x86_pkg|soc.thermal")
        self._cooling_devices = self._find_thermal_devices("cooling_device*", "cpu")
        self._frequency_directories = list(self._cpu_directory.glob("cpu[0-9]*/cpufreq"))
        self._has_vcgencmd = shutil.which("vcgencmd") is not None

    def read(self) -> SensorReading:
        """Sample the fastest core's clock, the hottest CPU zone and the throttling state."""
        clocks_khz = _read_integers(self._frequency_directories, "scaling_cur_freq")
        # A powered-down sensor reports -256 C.
        millidegrees = [
            value for value in _read_integers(self._thermal_zones, "temp") if -60_000 < value < 150_000
        ]
        # The kernel's voltage monitor clears the sticky bits in sysfs every two seconds, so only vcgencmd
        # reports the state since boot.
        firmware_flags = _parse_flags(_run_command("vcgencmd", "get_throttled") if self._has_vcgencmd else "")
        flags = firmware_flags
        if flags is None:
            flags = _parse_flags(_read_text(self._root / _PI_FLAGS_PATH))
        cooling_states = _read_integers(self._cooling_devices, "cur_state")
        causes = _decode_causes(flags or 0) or ["throttled"] * any(cooling_states)
        return SensorReading(
            clock_mhz=max(clocks_khz) / 1000 if clocks_khz else None,
            temperature_c=max(millidegrees) / 1000 if millidegrees else None,
            throttling=causes if flags is not None or cooling_states else None,
            throttled_since_boot=(
                None if firmware_flags is None else _decode_causes(firmware_flags >> _PI_STICKY_SHIFT)
            ),
        )

    def get_machine_name(self) -> str:
        """Return the board's model, or else the processor's."""
        processor = re.search(r"model name\s*: (.+)", _read_text(self._root / "proc/cpuinfo"))
        board = _read_text(self._root / "proc/device-tree/model")
        return board or (processor[1] if processor else os.uname().machine)

    def get_governor(self) -> str | None:
        """Return the frequency governor of core 0."""
        return _read_text(self._cpu_directory / "cpu0/cpufreq/scaling_governor") or None

    def get_core_ranges(self) -> tuple[str, str]:
        """Return the online cores and the present cores, in Linux's list format (`0-3`)."""
        return _read_text(self._cpu_directory / "online"), _read_text(self._cpu_directory / "present")

    def get_power_mode(self) -> str | None:
        """Return a Jetson's `nvpmodel` mode."""
        mode = re.search(r"Power Mode: *(.+)", _run_command("nvpmodel", "-q"))
        return mode[1] if mode else None

    def _find_thermal_devices(self, name_pattern: str, type_pattern: str) -> list[Path]:
        devices = (self._root / "sys/class/thermal").glob(name_pattern)
        return [path for path in devices if re.search(type_pattern, _read_text(path / "type"), re.IGNORECASE)]


def _parse_flags(text: str) -> int | None:
    match = re.fullmatch(r"(?:throttled=0x)?([0-9a-f]+)", text)
    return int(match[1], 16) if match else None


def _decode_causes(flags: int) -> list[str]:
    return [cause for bit, cause in enumerate(_PI_CAUSES) if flags >> bit & 1]


def _read_text(path: Path) -> str:
    try:
        with path.open("rb", buffering=0) as file:
            return (file.read(4096) or b"").decode(errors="replace").strip("\0\n ")
    except OSError:
        return ""


def _read_integers(directories: list[Path], name: str) -> list[int]:
    texts = (_read_text(directory / name) for directory in directories)
    return [int(text) for text in texts if re.fullmatch(r"-?\d+", text)]


def _run_command(*command: str) -> str:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=_COMMAND_TIMEOUT_S
        ).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""
