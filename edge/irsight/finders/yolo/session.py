"""An onnxruntime session on the fastest installed execution provider."""

import hashlib
import logging
import os
from pathlib import Path
from typing import Any

from irsight.native.onnx_session import create_session, import_onnxruntime

logger = logging.getLogger(__name__)

_TENSORRT, _CUDA, _CPU = "TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"


def _get_tensorrt_options(graph: bytes) -> dict[str, Any]:
    """TensorRT takes minutes to build an engine, so it is cached where a cache directory can be created."""
    cache_home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    directory = Path(cache_home, "irsight", "tensorrt", hashlib.sha256(graph).hexdigest()[:16])
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError:
        return {}
    return {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(directory)}


def create_fastest_session(graph: bytes, thread_count: int) -> Any:
    """Load `graph` on TensorRT, CUDA or the CPU: the first that is installed and starts."""
    installed = import_onnxruntime().get_available_providers()
    accelerators = [name for name in (_TENSORRT, _CUDA) if name in installed]
    for index, name in enumerate(accelerators):
        first = (name, _get_tensorrt_options(graph)) if name == _TENSORRT else name
        try:
            session = create_session(graph, thread_count, [first, *accelerators[index + 1 :], _CPU])
        except Exception as error:  # onnxruntime's errors share no base class.
            logger.warning("%s did not start: %s", name, str(error)[:200])
            continue
        logger.info("the model runs on %s", session.get_providers()[0])
        return session
    return create_session(graph, thread_count, [_CPU])
