"""Filling what a steady frame lacks, at its borders and behind its logos.

The steady frames are shown to the default engine as a shot of their own, with those gaps as its mask.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from twinplate.core.document.model import ImportedMask, Project
from twinplate.core.fill.engines import filled
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Session, Work
from twinplate.core.media.mask_files import MaskFile
from twinplate.core.media.patch import Patch
from twinplate.core.media.shot import Shot
from twinplate.core.pipeline.scene import Scene, picture
from twinplate.core.pipeline.stabilising import logo, settings_of, warp_of
from twinplate.core.stabilise.warps import Warp


class Steadied(NamedTuple):
    """How one picture is made steady: the first patch is laid before the warp, and the second after it."""

    fill: Patch | None
    warp: Warp
    gaps: Patch | None
    logo: Matte | None
    """What is then put back where it was."""


class _SteadyShot(Shot):
    def __init__(self, work: Work[Scene]) -> None:
        super().__init__(work.world.project.footage)
        self._work = work

    def stamp(self, view: str, frame: int) -> tuple[object, ...]:
        return super().stamp(view, frame), filled.receipt(self._work, view, frame), warp_of(self._work, frame)

    def values(self, view: str, frame: int) -> np.ndarray:
        pixels = picture(self._work, view, frame).copy()
        if patch := filled(self._work, view, frame):
            patch.lay_over(pixels)
        return warp_of(self._work, frame).apply(pixels)


class _Gaps(NamedTuple):
    """Stands in for the reader of a mask's files."""

    work: Work[Scene]

    def stamp(self, view: str, frame: int) -> object:
        return warp_of(self.work, frame), logo.receipt(self.work, view, frame)

    def read(self, view: str, frame: int, invert: bool = False) -> Matte | None:
        warp = warp_of(self.work, frame)
        held = logo(self.work, view, frame)
        return None if warp.is_identity else warp.gaps(held)


class _SteadyScene(Scene):
    def __init__(self, work: Work[Scene]) -> None:
        gaps = ImportedMask(name="Gaps", files=(MaskFile("", ()),), grow=1)
        super().__init__(Project(work.world.project.footage, masks=(gaps,)), _SteadyShot(work))
        self._gaps = _Gaps(work)

    def reader(self, file: MaskFile) -> Any:
        return self._gaps


@lru_cache(maxsize=1)
def _steady(session: Session[Scene]) -> Session[Scene]:
    return session.beside(_SteadyScene(Work(session)), "steady")


def steadied(work: Work[Scene], view: str, frame: int) -> Steadied:
    warp = warp_of(work, frame)
    held = None if warp.is_identity else logo(work, view, frame)
    gaps = filled(Work(_steady(work.session)), view, frame) if held or settings_of(work).borders == "fill" else None
    return Steadied(filled(work, view, frame), warp, gaps, held)
