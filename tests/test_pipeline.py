"""Edits spoil what they touch and nothing else, and the planner hands out work in the right order."""

import itertools
import random
import shutil
import sys

import numpy as np
import pytest
from footage import pan, read_image, square, write_image, write_sequence
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import twinplate
from twinplate import Fault, Project, Runner, open_shot
from twinplate.core.document.computed_masks import DerivedMask
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.edits import imported_mask, keyed_mask, with_clean_frame
from twinplate.core.document.locks import lock
from twinplate.core.document.masks import Filling
from twinplate.core.document.model import CleanFrame, Fill
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.geometry import Matte, coverage
from twinplate.core.jobs.cache import Cache, digest
from twinplate.core.pipeline.fills import exported_matte, filled
from twinplate.core.pipeline.mattes import hole, mask_matte
from twinplate.core.pipeline.planner import FINISHING, Agenda, Step
from twinplate.core.pipeline.scene import Scene
from twinplate.core.roto.keys import Key

AT = ViewFrame("main", 1003)


@pytest.fixture
def shot(tmp_path):
    write_sequence(tmp_path / "shot/{}.png", pan(5))
    return open_shot(tmp_path / "shot")


def work_on(project, cache=None):
    return Scene(project).work(cache or Cache.default())


def box_mask(shot, x, **fields):
    return replace(keyed_mask({1001: Matte.trimmed(square(x=x))}, shot), **fields)


def test_deleting_a_mask_spoils_no_other(shot):
    project = Project(shot.footage, masks=(box_mask(shot, 5, id="a"), box_mask(shot, 30, id="b", method="auto")))
    made = mask_matte.digest(work_on(project), "b", AT)
    assert work_on(project.without_mask("a")).known(mask_matte.call("b", AT)) == made


def test_a_derived_mask_follows_its_parent_and_goes_with_it(shot):
    margin = DerivedMask(id="margin", name="Margin", parent="a", grow=2)
    project = Project(shot.footage, masks=(box_mask(shot, 5, id="a", role="keep"), margin))
    for x in (5, 30):
        project = project.with_mask(box_mask(shot, x, id="a", role="keep"))
        ring = coverage(hole(work_on(project), AT), shot.box)[22]
        assert np.flatnonzero(ring).tolist() == [x - 2, x - 1, x + 10, x + 11]
    assert project.without_mask("a").masks == ()


class RandomEditor:
    """Changes the project, or the files that it reads."""

    def __init__(self, shot, folder, seed):
        self.shot, self.folder, self.rng = shot, folder, random.Random(seed)

    def alpha(self):
        return square(x=self.rng.randrange(50), y=self.rng.randrange(36), side=self.rng.randint(6, 14))

    def frame(self):
        return self.rng.choice(self.shot.frames)

    def draw(self, project):
        mask = self.rng.choice([*project.masks_of(DrawnMask), DrawnMask(name="new")])
        return project.with_mask(mask.with_key(Key.of("main", self.frame(), Matte.trimmed(self.alpha()))))

    def import_mask(self, project):
        """Any mask that was imported before changes with the file."""
        return project.with_mask(imported_mask(write_image(self.folder / "mask.png", self.alpha()), self.shot))

    def derive(self, project):
        return project.with_mask(DerivedMask(name="d", parent=self.rng.choice(project.masks).id, role="avoid", grow=2))

    def adjust(self, project):
        settings = {
            "role": self.rng.choice(["remove", "keep", "avoid", "matte"]),
            "grow": self.rng.randint(-1, 3),
            "feather": self.rng.randint(0, 3),
            "lifetime": tuple(sorted((self.frame(), self.frame()))),
            "filling": Filling(sources=tuple(sorted((self.frame(), self.frame())))),
        }
        return project.with_mask(
            replace(self.rng.choice(project.masks), **dict([self.rng.choice([*settings.items()])]))
        )

    def delete(self, project):
        return project.without_mask(self.rng.choice(project.masks).id)

    def limit_sources(self, project):
        return replace(project, fill=replace(project.fill, sources=tuple(sorted((self.frame(), self.frame())))))

    def paint_clean(self, project):
        file = write_image(self.folder / "clean.png", pan(1, seed=self.rng.randrange(9))[0])
        return replace(project, fill=with_clean_frame(project.fill, CleanFrame("main", self.frame(), str(file))))

    def replace_a_frame(self, project):
        write_image(self.folder / f"shot/{self.frame()}.png", pan(1, start=self.rng.randrange(20))[0])
        return project

    def edit(self, project):
        edits = [self.draw, self.import_mask, self.derive, self.adjust, self.adjust, self.delete]
        edits += [self.limit_sources, self.paint_clean, self.replace_a_frame]
        return self.rng.choice(edits)(project) if project.masks else self.draw(project)


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_cached_results_equal_fresh_ones(shot, tmp_path, seed):
    def results(project, cache):
        work = work_on(project, cache)
        return [digest((filled(work, at), exported_matte(work, at))) for at in view_frames(shot.views, shot.frames)]

    editor = RandomEditor(shot, tmp_path, seed)
    history = [Project(shot.footage)]
    for step in range(14):
        undo = editor.rng.random() < 0.15
        history.append(editor.rng.choice(history) if undo else editor.edit(history[-1]))
        assert results(history[-1], Cache.default()) == results(history[-1], Cache(tmp_path / f"fresh-{step}"))


def test_footage_that_gains_an_alpha_reads_its_clean_frame_again_and_names_a_stale_lock(shot, tmp_path):
    painted = CleanFrame("main", 1002, str(write_image(tmp_path / "clean.png", pan(5)[1])))
    project = Project(shot.footage, Fill(clean_frames=(painted,)), masks=(box_mask(shot, 20),))
    locked = replace(project, locks=(lock(AT, filled(work_on(project), AT), tmp_path / "locks"),))
    twinplate.render(locked, tmp_path / "out")
    write_sequence(tmp_path / "shot/{}.png", pan(5, channels=4))
    twinplate.render(project, tmp_path / "out")
    assert read_image(tmp_path / "out/1003.png").shape == (48, 64, 4)
    with pytest.raises(Fault, match="other channels"):
        twinplate.render(locked, tmp_path / "out")


@pytest.mark.parametrize("lost", ["values", "traces"])
def test_tracking_carries_on_deep_in_a_shot_whatever_is_lost(tmp_path, lost):
    def lose_it(stage, done, total):
        if (stage, done) == ("Tracking", 50):
            shutil.rmtree(Cache.default().root / lost, ignore_errors=True)

    frames = pan(60, speed=1)
    whole = twinplate.track(frames)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(260)  # Far too little for a call within a call for each frame.
    try:
        tracks = twinplate.track(frames, runner=Runner(1, lose_it))
    finally:
        sys.setrecursionlimit(limit)
    assert np.array_equal(tracks.points, whole.points)


PREPARING = Step("Preparing", print, lead=3)


def agenda_for(frames):
    agenda = Agenda(("left", "right"), frames)
    for step in (PREPARING, FINISHING):
        agenda.add(step, ("left", "right"), frames)
    return agenda


@given(st.integers(100, 119), st.integers(100, 119), st.integers(1, 20))
def test_an_agenda_hands_out_everything_once_outwards_from_the_playhead(playhead, first, length):
    frames = range(100, 120)
    span = range(first, min(first + length, 120))
    agenda = agenda_for(frames)
    order = [(step, at) for step, at, _ in iter(lambda: agenda.take(playhead, span), None)]
    assert sorted(order) == sorted(itertools.product((PREPARING, FINISHING), view_frames(("left", "right"), frames)))
    assert order[:2] == [(FINISHING, ViewFrame(view, playhead)) for view in ("left", "right")]
    finished = [at for step, at in order[2:] if step == FINISHING]
    distances = [abs(at.frame - playhead) + (at.frame not in span) * len(span) for at in finished]
    assert distances == sorted(distances)
    assert all(order.index((PREPARING, at)) < order.index((FINISHING, at)) for at in finished)


def test_an_agenda_holds_back_what_is_paused_and_forgets_what_is_done():
    agenda = agenda_for(range(3))
    agenda.discard([PREPARING], ViewFrame("left", 0))
    assert agenda.take(0, range(3), paused=[FINISHING])[:2] == (PREPARING, ViewFrame("right", 0))
    assert agenda.take(0, range(3), paused=[FINISHING, PREPARING]) is None
    assert (agenda.count(PREPARING), agenda.count(FINISHING)) == (4, 6)


def test_what_effects_share_is_made_before_any_matte_of_one_is_asked_for():
    stages = {}
    twinplate.remove(pan(3), square(), runner=Runner(1, lambda stage, done, total: stages.setdefault(stage)))
    assert list(stages)[:4] == ["Measuring the ground", "Comparing frames", "Finding shadows", "Reading masks"]
