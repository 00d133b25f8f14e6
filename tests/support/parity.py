"""Results that must be equal on every machine. Tests import this module, and run it under another Python.

A case is `features.irs` (descriptors and chips), or `NAME.irs` beside `NAME.npz` (a model, its frames).
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from irsight.features import registry
from irsight.health.self_test import compute_results, find_differences, hash_array
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.imaging.resize import resize_image
from irsight.model import Model
from irsight.model.archive import read_archive


def compute_features(path):
    stored, digests = read_archive(path), {}
    for name, settings in stored["descriptors"].items():
        digests[name] = [
            hash_array(registry.load_descriptor(name, settings).describe(chips)) for chips in stored["chips"]
        ]
    for image in stored["images"]:
        normalised = [IntensityNormaliser(equalise=fraction).apply(image) for fraction in (0.0, 0.5)]
        digests[f"normalise {image.dtype}"] = [hash_array(grey) for grey in normalised]
        digests[f"resize {image.dtype}"] = [
            hash_array(resize_image(normalised[0], size)) for size in ((31, 47), (256, 256))
        ]
    return digests


def compute_case(path):
    if path.name == "features.irs":
        return compute_features(path)
    with np.load(path.with_suffix(".npz")) as frames:
        return compute_results(Model.load(path), list(frames.values()))


def save_case(directory, name, model, images):
    model.save(directory / f"{name}.irs")
    np.savez(directory / f"{name}.npz", *images)
    return directory / f"{name}.irs"


def assert_same_results(python, paths, environment):
    """Returns the results, so that a test can check that there was something to compare."""
    child = subprocess.Popen([python, __file__, *paths], stdout=subprocess.PIPE, env=environment)
    with child:
        expected = {path.stem: compute_case(path) for path in paths}
        output, _ = child.communicate()
    assert child.returncode == 0
    differences = list(find_differences(expected, json.loads(output)))
    assert not differences, differences[:10]
    return expected


if __name__ == "__main__":
    print(json.dumps({Path(name).stem: compute_case(Path(name)) for name in sys.argv[1:]}))
    assert not {"irsight_export", "numba", "sklearn"} & set(sys.modules)
