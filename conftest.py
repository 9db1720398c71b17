"""What the Python tests share. `./dev test` puts the package and the command on the paths."""

import os
from pathlib import Path

import numpy as np
import pytest

import tiepoint as tp


def pytest_addoption(parser):
    help_text = "in leaks_test.py, make as many of the slow functions too"
    parser.addoption("--thousand-calls", action="store_true", help=help_text)


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """A folder of rendered photos, and their true model."""
    folder = tmp_path_factory.mktemp("scene")
    return folder, tp.render_scene(folder, images=5)


@pytest.fixture(scope="session")
def data():
    if not Path(folder := os.environ.get("TIEPOINT_DATA", "/nowhere")).is_dir():
        pytest.skip("needs TIEPOINT_DATA")
    return Path(folder)


class Place:
    """A framework and a device: "numpy", "torch-cpu", "torch-cuda" or "cupy"."""

    def __init__(self, name):
        self.name = name
        self.on_gpu = name in ("torch-cuda", "cupy")
        try:
            self.module = __import__(name.partition("-")[0])
            self.put(np.zeros(1))
        except (ImportError, RuntimeError, AssertionError) as error:
            if "TIEPOINT_REQUIRE_GPU" in os.environ:
                raise
            pytest.skip(f"needs {name}: {error}")

    def put(self, array):
        if self.name.startswith("torch"):
            return self.module.tensor(np.ascontiguousarray(array), device=self.name[6:])
        return self.module.array(array)

    def get(self, array):
        """As NumPy, having checked that it was here."""
        if self.name.startswith("torch"):
            assert array.device.type == self.name[6:]
            return array.cpu().numpy()
        assert type(array) is self.module.ndarray
        return array.get() if self.on_gpu else array


@pytest.fixture(params=["numpy", "torch-cpu", "torch-cuda", "cupy"])
def place(request):
    """Each framework and device in turn. Parametrise it indirectly for fewer."""
    return Place(request.param)
