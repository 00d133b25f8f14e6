from importlib.metadata import distributions

import pytest


@pytest.fixture(autouse=True)
def require_installed_metadata():
    if not any(distributions(name="irsight")):
        pytest.skip("irsight is not installed")
