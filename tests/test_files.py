"""What Windows does to files, simulated."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from footage import decode, pan, read_image, square, write_image

import twinplate
from twinplate import Fault, Project
from twinplate.core.export.targets import refuse_to_replace_sources, safe_names
from twinplate.core.files import atomic, check_writable
from twinplate.core.jobs.cache import Cache


@pytest.fixture
def open_in_player(monkeypatch, tmp_path):
    """Files in `out` that exist cannot be replaced."""
    replace = Path.replace

    def refusing(draft, path):
        if path.parent.name == "out" and path.exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", refusing)
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def test_a_render_that_cannot_replace_the_old_one_is_kept(open_in_player):
    for name in ("a.mkv", "b.png"):
        (open_in_player / name).write_text("old")
    for kept in ("new-a.mkv", "new2-a.mkv"):
        with pytest.raises(Fault, match=rf"Cannot replace .*a\.mkv.*kept as .*{kept}"):
            twinplate.clean(pan(3), 0 * square(), open_in_player / "a.mkv")
        assert len(decode(open_in_player / kept)) == 3
    with pytest.raises(Fault, match=r"new-b\.png"):
        twinplate.clean(pan(1), 0 * square(), open_in_player / "b.png")
    assert np.array_equal(read_image(open_in_player / "new-b.png"), pan(1)[0])
    assert (open_in_player / "a.mkv").read_text() == "old"


def test_a_disposable_file_is_not_kept(open_in_player):
    (open_in_player / "a").touch()
    with pytest.raises(Fault, match="Access is denied"), atomic(open_in_player / "a", disposable=True) as draft:
        draft.touch()
    assert [file.name for file in open_in_player.iterdir()] == ["a"]


def test_the_cache_keeps_no_copy_of_what_it_could_not_replace(tmp_path, monkeypatch):
    cache = Cache(tmp_path)
    damaged = cache.path("values", cache.store("value"))
    damaged.write_text("damaged")

    def refusing(draft, path):
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(Path, "replace", refusing)
    cache.store("value")
    assert list(damaged.parent.iterdir()) == [damaged]


def test_a_folder_that_denies_access_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def denied(path, *_, **__):
        tries.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    with monkeypatch.context() as patched, pytest.raises(Fault, match=r"Cannot write .*a\.mov: Access is denied"):
        patched.setattr(os, "open", denied)
        check_writable(tmp_path / "a.mov")
    assert [Path(path).suffix for path in tries] == [".mov"]


def test_a_drive_that_numbers_no_file_still_tells_a_render_from_its_source(tmp_path, monkeypatch):
    shot = twinplate.open_shot(source := write_image(tmp_path / "a.png", square()))
    render = write_image(tmp_path / "b.png", square())
    stat = Path.stat
    monkeypatch.setattr(Path, "stat", lambda path, **_: os.stat_result((stat(path).st_mode, *[0] * 9)))
    refuse_to_replace_sources([render], Project(shot.footage), shot)
    with pytest.raises(Fault, match="is source footage"):
        refuse_to_replace_sources([source], Project(shot.footage), shot)


def test_no_mask_gives_a_file_the_name_of_a_device():
    names = safe_names(["aux", "CON", "nul.", "com1", "LPT²", "prn ", "console", "com10"])
    assert not {name.lower() for name in names} & {"aux", "con", "nul", "com1", "lpt²", "prn"}
    assert names[-2:] == ["console", "com10"]
