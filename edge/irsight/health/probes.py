"""Functions that exercise one dependency each, and return a description or raise an exception.

They run in child processes, and import inside the function so that one failure does not affect the others.
"""

import io
import math
from pathlib import Path

from irsight.core.errors import InputError


def check_result(name: str, actual: object, expected: object) -> None:
    """Raise `InputError` unless the operation `name` returned `expected`."""
    if actual != expected:
        raise InputError(f"{name}: got {actual}, expected {expected}")


def probe_numpy() -> str:
    """Multiply matrices, which loads BLAS."""
    import numpy as np

    ones = np.ones((64, 64), np.float32)
    check_result("a matrix product", float((ones @ ones).sum()), 64.0**3)
    return f"{np.__version__}, multiplied matrices"


def probe_opencv() -> str:
    """Encode and decode a 16-bit image, and look for the video decoder."""
    import numpy as np

    from irsight.media.opencv import import_cv2

    cv2 = import_cv2()
    image = np.arange(0, 65536, 256, dtype=np.uint16).reshape(16, 16)
    decoded = cv2.imdecode(cv2.imencode(".png", image)[1], cv2.IMREAD_UNCHANGED)
    check_result("a 16-bit PNG round trip", decoded.tolist(), image.tolist())
    if not cv2.videoio_registry.hasBackend(cv2.CAP_FFMPEG):
        raise InputError("this OpenCV was built without FFmpeg, so it cannot read video")
    return f"{cv2.__version__}, encoded and decoded an image"


def probe_onnxruntime() -> str:
    """Run the example graph that onnxruntime ships."""
    import numpy as np
    import onnxruntime
    from onnxruntime.datasets import get_example

    session = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=["CPUExecutionProvider"])
    (graph_input,) = session.get_inputs()
    (output,) = session.run(None, {graph_input.name: np.zeros(graph_input.shape, np.float32)})
    check_result("sigmoid(0)", round(float(output.mean()), 3), 0.5)
    return f"{onnxruntime.__version__}, ran a graph"


def probe_video_encoder() -> str:
    """Encode a frame as H.264, as `--video` and `--clips` do."""
    import av

    with av.open(io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("h264", width=64, height=64)
        packets = stream.encode(av.VideoFrame(64, 64, "yuv420p")) + stream.encode(None)
    check_result("the H.264 encoder's packet count", len(packets), 1)
    return f"{av.__version__}, encoded H.264"


def probe_file_formats() -> str:
    """Import every file decoder, and round-trip a TIFF and a configuration value."""
    import cptv  # noqa: F401
    import infiray_irg  # noqa: F401
    import msgspec
    import numpy as np
    import tifffile

    buffer = io.BytesIO()
    tifffile.imwrite(buffer, np.full((4, 4), 300, np.uint16), compression="zlib")
    check_result("a TIFF round trip", int(tifffile.imread(io.BytesIO(buffer.getvalue())).max()), 300)
    check_result("a TOML round trip", msgspec.toml.decode(b"frames = 3", type=dict[str, int]), {"frames": 3})
    return "read TIFF and TOML, and loaded the CPTV and IRG decoders"


def probe_library() -> str:
    """Call a compiled kernel."""
    import numpy as np

    from irsight.imaging.resize import resize_image
    from irsight.native.loader import get_host_target

    check_result("the resize kernel", int(resize_image(np.full((32, 32), 7, np.uint8), (8, 8)).sum()), 7 * 64)
    return f"{get_host_target()}, ran a kernel"


def probe_mqtt() -> str:
    """Construct a client, without connecting."""
    import paho.mqtt
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    Client(CallbackAPIVersion.VERSION2)
    return f"paho-mqtt {paho.mqtt.__version__}, created a client"


def probe_mavlink() -> str:
    """Encode and parse a MAVLink message."""
    import serial  # noqa: F401
    from pymavlink.dialects.v20.common import MAVLink

    link = MAVLink(None)
    message = link.decode(bytearray(link.system_time_encode(1, 2).pack(link)))
    check_result("a MAVLink round trip", message.time_boot_ms, 2)
    return "encoded and parsed a message"


def probe_terrain() -> str:
    """Convert between coordinate systems, which needs GDAL and its PROJ database."""
    import rasterio
    from rasterio.warp import transform

    check_result("a UTM conversion", round(transform("EPSG:4326", "EPSG:32631", [3], [0])[0][0]), 500_000)
    return f"rasterio {rasterio.__version__}, converted coordinates"


def probe_models(bundle_directory: str) -> str:
    """Run the self-test in `bundle_directory`. Without one, run every starter model on a synthetic frame."""
    import numpy as np

    from irsight.health import self_test
    from irsight.model.model import PRETRAINED_MODELS
    from irsight.pipeline import Pipeline

    if Path(bundle_directory, self_test.DIRECTORY_NAME).exists():
        return self_test.run_self_test(Path(bundle_directory))
    image = np.random.default_rng(0).integers(8000, 8012, (128, 160), np.uint16)
    image[60:66, 100:106] += 600
    for name in PRETRAINED_MODELS:
        boxes = [target.box for target in Pipeline.load(name, track=False).process(image).targets]
        if name in ("hotspot", "sea") and (len(boxes) != 1 or math.dist(boxes[0][:2], (100, 60)) > 3):
            raise InputError(f"{name} detected {boxes}, expected one target at (100, 60)")
    return f"ran {', '.join(PRETRAINED_MODELS)}; hotspot and sea detect a synthetic target"
