"""What workers do for the window. Each call returns digests, since the results themselves lie in the cache."""

from __future__ import annotations

from contextlib import suppress

from twinplate.core.document.masks import Mask
from twinplate.core.fill.draft import draft
from twinplate.core.fill.engines import filled
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.patch import Patch
from twinplate.core.pipeline.following import followed
from twinplate.core.pipeline.mattes import layer
from twinplate.core.pipeline.scene import Scene

Made = tuple[str, float]
"""A result's digest, and its doubt from 0 to 1."""


def matte(work: Work[Scene], view: str, frame: int, index: int) -> Made:
    if isinstance(work.world.project.masks[index], Mask):
        return followed.receipt(work, index, view, frame), followed(work, index, view, frame).doubt
    return layer.receipt(work, index, view, frame), 0


def fill(work: Work[Scene], view: str, frame: int) -> Made:
    patch = filled(work, view, frame)
    doubt = 1 - patch.provenance.confidence[patch.matte.alpha > 0].mean() / 255 if patch else 0
    return filled.receipt(work, view, frame), float(doubt)


def drafted(work: Work[Scene], view: str, frame: int, hole: Matte | None, outdated: str | None) -> Made:
    cache = work.session.cache
    old = None
    with suppress(KeyError):
        old = cache.load(outdated, Patch | None) if outdated else None
    return cache.store(draft(work, view, frame, hole, old) if hole else None), 1


def untouched(work: Work[Scene], pictures: list[tuple[str, int]]) -> list[str | None]:
    """For each picture, its fill if the last edit has left that as it was."""
    return [filled.known(work, *picture) for picture in pictures]
