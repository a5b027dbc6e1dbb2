"""What workers do for the window. Each call returns digests, since the results themselves lie in the cache."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from twinplate.core.document.locks import lock
from twinplate.core.document.model import Lock
from twinplate.core.effects import glance
from twinplate.core.effects.reduction import enlarged, reduced
from twinplate.core.errors import CacheMiss
from twinplate.core.extent import ViewFrame, view_frames
from twinplate.core.fill.draft import draft
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import JobWork, Work
from twinplate.core.media.patch import Patch
from twinplate.core.pipeline.fills import ProjectPlates, filled, retouch_count
from twinplate.core.pipeline.following import plates_around
from twinplate.core.pipeline.footage import active_box, extent, picture
from twinplate.core.pipeline.mattes import MaskedSubjects, raw_matte
from twinplate.core.pipeline.scene import Scene
from twinplate.core.roto import pointing

CHECKED_TOGETHER = 12
"""Frames that one call checks, after an edit."""


class Made(NamedTuple):
    digest: str
    doubt: float
    """From 0 to 1."""


def make_matte(work: JobWork[Scene], at: ViewFrame, mask_id: str) -> Made:
    raw = raw_matte(work, mask_id, at)
    return Made(work.cache.store(raw), raw.doubt)


def make_fill(work: Work, at: ViewFrame) -> Made:
    patch = filled(work, at)
    confidence = patch.provenance.confidence[patch.matte.alpha > 0].mean() / 255 if patch else 1
    return Made(filled.digest(work, at), float(1 - confidence))


class Sketch(NamedTuple):
    """What the window knows so far of one picture's hole."""

    removed: Matte | None
    kept: Matte | None
    subjects: tuple[Matte, ...] = ()
    """The objects whose shadows have yet to be found."""


def _glanced_pictures(work: Work, at: ViewFrame) -> list[np.ndarray]:
    """Reduced: this one, and then those that it is compared with."""
    inputs = MaskedSubjects(work)
    nearby = {at.later(way * distance) for way in (-1, 1) for distance in glance.TUNING.distances}
    return [inputs.picture(one) for one in (at, *sorted(nearby)) if inputs.extent.has(one)]


def read_for_gesture(work: Work, at: ViewFrame) -> None:
    """Decode what a gesture here and its draft would read, while the artist is still aiming."""
    for way in (-1, 1):
        plates_around(work, at, way, pointing.TUNING.distances)
    for eye in extent(work).other_eyes(at):
        picture(work, eye)
    _glanced_pictures(work, at)
    active_box(work)


def _with_shadow(work: Work, at: ViewFrame, subject: Matte) -> Matte | None:
    frame = extent(work).box
    if not (inside := subject.grown(0, frame)) or not (small := reduced(inside, frame)):
        return None
    here, *others = _glanced_pictures(work, at)
    found = glance.glimpsed(here, others, small)
    return found and enlarged(found, frame)


def make_draft(work: JobWork[Scene], at: ViewFrame, sketch: Sketch, outdated: str | None) -> Made:
    """`outdated` is the digest of a fill from before the last edit."""
    if outdated and retouch_count(work, at):  # A draft has no paint, which would blink at each stroke.
        return Made(outdated, 1)
    removed = Matte.union([sketch.removed, *(_with_shadow(work, at, subject) for subject in sketch.subjects)])
    hole = removed and removed.less(sketch.kept)
    old = None
    with suppress(CacheMiss):
        old = work.cache.load(outdated, Patch | None) if outdated else None
    return Made(work.cache.store(draft(ProjectPlates(work), at, hole, old) if hole else None), 1)


def make_lock(work: Work, at: ViewFrame, folder: Path) -> Lock:
    return lock(at, filled(work, at), folder)


def untouched_fills(work: JobWork[Scene], start: ViewFrame) -> dict[ViewFrame, Made]:
    """Those fills, in the run of frames from `start`, that the cache already holds for the project as it is."""
    shot = extent(work)
    frames = range(start.frame, min(start.frame + CHECKED_TOGETHER, shot.last + 1))
    return {at: make_fill(work, at) for at in view_frames(shot.views, frames) if work.known(filled.call(at))}
