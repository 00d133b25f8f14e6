import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from irsight.features import registry
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model.archive import write_archive
from irsight.model.model import PRETRAINED_DIRECTORY, Model
from irsight.simulator import SeaCamera
from tests.support import parity

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def unshare_prefix():
    """A command prefix that runs a program in its own mount and network namespaces."""
    command = ["unshare", "--map-root-user", "--mount", "--net"]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no user namespaces")
    return command


@pytest.fixture(scope="session")
def checkout_environment():
    """An environment in which another Python imports irsight from the checkout."""
    return os.environ | {"PYTHONPATH": str(CHECKOUT / "edge")}


@pytest.fixture(scope="session")
def clean_environment():
    """An environment without the checkout on its import path."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.fixture(scope="session")
def sea_frames():
    camera = SeaCamera(1, "sea_sky_line", targets=("boat", "buoy", "swimmer"))
    return [camera.shot(index).frame.image for index in range(6)]


@pytest.fixture(scope="session")
def chips(sea_frames):
    """Crops with an odd width, so that vector loops have a tail; with labels and groups."""
    normalised = IntensityNormaliser().apply(sea_frames[0])
    crops = np.stack(
        [normalised[y : y + 40, x : x + 27] for y in range(0, 216, 36) for x in range(0, 280, 35)]
    )
    crops[::2, 12:22, 9:16] = 255
    return crops, np.arange(len(crops)) % 2, np.arange(len(crops)) // 8


@pytest.fixture(scope="session")
def feature_case(tmp_path_factory, chips, sea_frames):
    """Every descriptor, on simulated, random, flat and extreme chips."""
    from irsight_export.training.classifier.descriptors import fit_descriptor

    def build_descriptor(name):
        return fit_descriptor(name, *chips, 0) if "fv" in name else registry.create_descriptor(name)

    noise = np.random.default_rng(0).integers(0, 256, (3, 40, 27), np.uint8)
    noise[1], noise[2] = 128, noise[2] // 128 * 255
    celsius = sea_frames[0].astype(np.float32) / 97 - 40
    celsius[5, 7:9] = np.nan, np.inf
    path = tmp_path_factory.mktemp("parity") / "features.irs"
    manifest = {
        "descriptors": {name: build_descriptor(name).to_dict() for name in registry.DESCRIPTORS},
        "chips": [chips[0][::5], noise],
        "images": [sea_frames[0], IntensityNormaliser().apply(sea_frames[1]) // 3, celsius],
    }
    write_archive(path, manifest)
    return path


@pytest.fixture(scope="session")
def model_cases(tmp_path_factory, chips, sea_frames):
    """Each starter, and a chip model with each head."""
    from irsight_export.heads import HEADS
    from irsight_export.training.classifier.train import train_classifier

    directory = tmp_path_factory.mktemp("parity")
    starters = ["hotspot", *(path.stem for path in PRETRAINED_DIRECTORY.glob("*.irs"))]
    cases = [parity.save_case(directory, name, Model.load(name), sea_frames) for name in starters]
    auxiliary = chips[0][:, ::-1].copy(), chips[1]
    for head in HEADS:
        classifier = train_classifier(*chips, "ab", features="hog", head=head, select=0, auxiliary=auxiliary)
        cases.append(parity.save_case(directory, head, Model(recogniser=classifier), chips[0][:2]))
    return cases
