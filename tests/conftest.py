import os

import pytest
from hypothesis import HealthCheck, settings

from twinplate.resources.demo import Demo

if not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

DEMO = Demo((480, 270), 36)


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("TWINPLATE_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setenv("TWINPLATE_HOME", str(tmp_path / ".home"))
    monkeypatch.delenv("OCIO", raising=False)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A folder with the demo's shot, its true plate and the walker's true mattes."""
    return DEMO.write(tmp_path_factory.mktemp("demo")).parent
