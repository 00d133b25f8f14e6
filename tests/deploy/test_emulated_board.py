"""The aarch64 libraries and wheels on emulated cores, compared with this machine."""

import pytest

from irsight.boards.profile import list_board_names, load_board
from irsight.features import registry
from tests.support import parity

# QEMU runs the same code on the other ARMv8.0 cores as on the A53.
CORES = ["cortex-a53", "cortex-a76"]
OTHER_CORES = sorted({load_board(name).emulated_core for name in list_board_names()} - set(CORES))


@pytest.mark.parametrize(
    "core", [*CORES, *(pytest.param(core, marks=pytest.mark.slow) for core in OTHER_CORES)]
)
def test_features_starters_and_heads_match_the_host(
    emulated_board, checkout_environment, feature_case, model_cases, core
):
    environment = checkout_environment | {"QEMU_CPU": core}
    results = parity.assert_same_results(emulated_board / "python", [feature_case, *model_cases], environment)
    assert set(results["features"]) > set(registry.DESCRIPTORS)
    assert all(results[name]["untracked"][-1] and results[name]["tracked"][-1] for name in ("hotspot", "sea"))
