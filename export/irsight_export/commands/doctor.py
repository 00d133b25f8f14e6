"""The probe that `irsight doctor` runs for the `train` extra. pyproject.toml registers it as an entry point."""

from importlib import import_module
from pkgutil import walk_packages

from irsight.health.probes import check_result


def _import_package(name: str) -> None:
    """Import every module of the package `name`, including those that commands import lazily."""
    for module in walk_packages(import_module(name).__path__, f"{name}."):
        import_module(module.name)


def probe_training() -> str:
    """Train a classifier and run its ONNX export, then backpropagate through a convolution."""
    import numpy as np
    import sklearn
    import torch

    from irsight.native.onnx_session import OnnxSession
    from irsight_export.heads import create_head
    from irsight_export.heads.onnx_export import export_head

    for package in ("bundle", "datasets", "evaluation", "review", "training"):
        _import_package(f"irsight_export.{package}")
    labels = np.arange(20) % 2
    features = (np.random.default_rng(0).random((20, 4)) + 5 * labels[:, None]).astype(np.float32)
    session = OnnxSession(export_head(create_head("linear-svm").fit(features, labels), features))
    check_result("the exported classifier", session(features).argmax(axis=1).tolist(), labels.tolist())

    weight = torch.ones(1, 1, 3, 3, requires_grad=True)
    torch.nn.functional.conv2d(torch.from_numpy(np.ones((1, 1, 4, 4), np.float32)), weight).sum().backward()
    check_result("a convolution's gradient", weight.grad is not None and float(weight.grad.mean()), 4.0)
    return (
        f"trained with scikit-learn {sklearn.__version__} and PyTorch {torch.__version__}, and exported ONNX"
    )
