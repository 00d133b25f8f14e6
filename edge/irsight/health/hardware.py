"""Hardware checks: cameras, cores, governor, temperature and throttling."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from irsight.boards.sensors import Sensors
from irsight.health.check import Check

WARNING_TEMPERATURE_C = 70
THROTTLING_TEMPERATURE_C = 80
"""A Raspberry Pi starts to reduce its clock at this temperature."""
_COOLING_HINT = "add a heat sink or a fan, or open the case"


def check_cameras(root: Path = Path("/")) -> Iterator[Check]:
    """Check access to each USB camera. A Raspberry Pi's codec and ISP nodes are excluded."""
    nodes = sorted((root / "sys/class/video4linux").glob("video*"))
    devices = [root / "dev" / node.name for node in nodes if (node / "device/bInterfaceClass").exists()]
    if not devices:
        remedy = (
            "files and streams need none; otherwise attach it, try another cable, and run: irsight cameras"
        )
        yield Check("camera", "warning", "no USB camera is attached", remedy)
    for device in devices:
        if os.access(device, os.R_OK | os.W_OK):
            yield Check("camera", "ok", f"{device} is readable and writable")
        elif device.exists():
            remedy = 'run: sudo usermod -aG video "$USER", then log in again'
            yield Check("camera", "failed", f"no permission to open {device}", remedy)
        else:
            remedy = f"in a container, pass it in with --device {shlex.quote(str(device))}"
            yield Check("camera", "failed", f"sysfs lists {device}, but the node is missing", remedy)


def check_processor(sensors: Sensors) -> Iterator[Check]:
    """Check the online cores, the governor, the temperature and throttling."""
    online, present = sensors.get_core_ranges()
    if online == present:
        yield Check("cores", "ok" if online else "unknown", f"{online} online" if online else "not listed")
    else:
        remedy = "onnxruntime may abort on ARM while cores are offline; on a Jetson, run: sudo nvpmodel -m 0"
        yield Check("cores", "warning", f"only {online} of {present} are online", remedy)

    governor = sensors.get_governor()
    if governor in (None, "performance"):
        yield Check("governor", "ok" if governor else "unknown", governor or "this machine has none")
    else:
        remedy = "run: echo performance | sudo tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor"
        yield Check("governor", "warning", f"{governor}, which may slow the clock between frames", remedy)

    reading = sensors.read()
    celsius = reading.temperature_c
    if celsius is None:
        yield Check("temperature", "unknown", "no sensor")
    elif celsius < WARNING_TEMPERATURE_C:
        yield Check("temperature", "ok", f"{celsius:.0f} C")
    else:
        is_throttling = celsius >= THROTTLING_TEMPERATURE_C
        yield Check(
            "temperature", "failed" if is_throttling else "warning", f"{celsius:.0f} C", _COOLING_HINT
        )

    causes = reading.throttling or reading.throttled_since_boot or []
    remedy = "use a stronger power supply and a short cable" if "under-voltage" in causes else _COOLING_HINT
    if reading.throttling:
        yield Check("throttling", "failed", f"now: {', '.join(causes)}", remedy)
    elif causes:
        yield Check("throttling", "warning", f"since boot: {', '.join(causes)}", remedy)
    elif reading.throttling is None:
        yield Check("throttling", "unknown", "this machine does not report it")
    elif reading.throttled_since_boot is None:
        yield Check("throttling", "ok", "none now; the state since boot needs a Raspberry Pi's vcgencmd")
    else:
        yield Check("throttling", "ok", "none since boot")
