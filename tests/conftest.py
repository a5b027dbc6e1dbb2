import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from artist import Artist
from footage import pan, write_sequence
from hypothesis import HealthCheck, settings
from PyQt6.QtWidgets import QApplication

from twinplate import Fault
from twinplate.app.shell.launch import dress
from twinplate.app.shell.preferences import Preferences
from twinplate.app.shell.window import Window
from twinplate.core.roto.sam import hub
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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Windows share one screen and one keyboard, so their tests take turns in one process."""
    for item in items:
        if "qapp" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("screen"))


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("TWINPLATE_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setenv("TWINPLATE_HOME", str(tmp_path / ".home"))
    monkeypatch.delenv("OCIO", raising=False)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A folder with the demo's shot, its true plate and the walker's true mattes."""
    return DEMO.write(tmp_path_factory.mktemp("demo")).parent


@pytest.fixture(scope="session")
def dressed(qapp):
    dress(qapp)


class QuickPool(ThreadPoolExecutor):
    """Threads, since a new process takes seconds to load its kernels. Calls and results travel as a process's do."""

    def __init__(self, count, *_):
        super().__init__(count)

    def submit(self, function, /, *args):
        def carried(value):
            return pickle.loads(pickle.dumps(value))

        call, arguments = carried((function, args))
        return super().submit(lambda: carried(call(*arguments)))


@pytest.fixture
def real_workers():
    """A test that asks for this has worker processes, as users do."""


@pytest.fixture
def new_artist(dressed, monkeypatch, request):
    """Opens windows. Only a Fault may reach the exception hook, and nothing may outlive them."""
    windows, crashes, threads = [], [], set(threading.enumerate())

    def hook(kind, error, trace):
        windows[-1].report(error) if isinstance(error, Fault) else crashes.append(error)

    def make():
        windows.append(Window())
        windows[-1].show()
        return Artist(windows[-1])

    monkeypatch.setattr(sys, "excepthook", hook)
    if "real_workers" not in request.fixturenames:
        monkeypatch.setattr("twinplate.core.jobs.workers._Pool", QuickPool)
    Preferences().setValue("sam", False)  # So that tests do the same with and without it.
    Preferences().setValue("surfaces", False)  # So that masks stay where tests draw them.
    yield make
    for window in windows:
        if window.isVisible():
            window.shut_down()
            window.hide()
    QApplication.processEvents()
    for error in crashes:
        raise error
    assert not multiprocessing.active_children()
    assert not {thread.name for thread in set(threading.enumerate()) - threads} & {"frame cache", "scheduler"}


@pytest.fixture
def newcomer(new_artist):
    """With the default preferences, but no model, and no surface under a new mask."""
    return new_artist()


@pytest.fixture
def artist(newcomer):
    """Whose masks are what they drew and no more."""
    newcomer.window.menus.actions["new_effects"].trigger()
    return newcomer


@pytest.fixture
def on_pan(artist, tmp_path):
    """With a small stereo shot open, whose right eye sees everything 6 pixels further left."""
    for view, start in (("left", 0), ("right", 6)):
        write_sequence(tmp_path / f"pan/{view}/{{}}.png", pan(8, 96, 128, start=start))
    artist.open_shot(tmp_path / "pan")
    return artist


@pytest.fixture
def demo_cache(private_folders, demo, monkeypatch):
    """Shared, so that the demo is tracked once."""
    monkeypatch.setenv("TWINPLATE_CACHE", str(demo / ".cache"))


@pytest.fixture
def tracked(demo_cache, artist, demo):
    artist.open_shot(demo / "shot")
    artist.press("T")
    artist.settle()
    return artist


@pytest.fixture(scope="session")
def sam():
    """The real model. `.ci/run` installs the extra and fetches it."""
    if not (hub.is_installed() and hub.folder_of(hub.DEFAULT_MODEL)):
        pytest.skip("needs the extra `sam` and its model")
