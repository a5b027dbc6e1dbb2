"""Filling what a steady frame lacks, at its borders and behind its logos."""

from typing import NamedTuple

import numpy as np

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.engine import AUTO
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.media.patch import Patch
from twinplate.core.pipeline.fills import ShotPlates, filled
from twinplate.core.pipeline.footage import active_box, picture
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.shake import settings_of
from twinplate.core.pipeline.stabilising import logo, warp_of
from twinplate.core.stabilise.warps import Warp


class Steadied(NamedTuple):
    """How one picture is made steady: the first patch is laid before the warp, and the second after it."""

    fill: Patch | None
    warp: Warp
    gaps: Patch | None
    logo: Matte | None
    """What is then put back where it was."""


@fact
def _is_only_footage(scene: Scene) -> bool:
    project = scene.project
    return not (project.masks or project.locks or project.fill.clean_frames or project.fill.retouches)


def _fill_before(work: Work, at: ViewFrame) -> Patch | None:
    """Asking a small frame for a fill that it cannot have would take as long as warping it."""
    return None if _is_only_footage(work) else filled(work, at)


@task
def _steady_picture(work: Work, at: ViewFrame) -> np.ndarray:
    pixels = picture(work, at).copy()
    if patch := _fill_before(work, at):
        patch.lay_over(pixels)
    return warp_of(work, at.frame).apply(pixels)


@task
def _gaps(work: Work, at: ViewFrame) -> Matte | None:
    """Grown by the pixel that resampling smears them into."""
    warp = warp_of(work, at.frame)
    gaps = None if warp.is_identity else warp.gaps(logo(work, at))
    return gaps and gaps.grown(1, active_box(work))


class SteadyPlates(ShotPlates):
    """The steady frames, with their gaps as holes."""

    @property
    def source_frames(self) -> range:
        return self.extent.frames

    @property
    def hero_view(self) -> str:
        return self.extent.views[0]

    @property
    def grain(self) -> float:
        return 1

    def whole_picture(self, at: ViewFrame) -> np.ndarray:
        return _steady_picture(self.work, at)

    def whole_hole(self, at: ViewFrame) -> Matte | None:
        return _gaps(self.work, at)

    def whole_hidden(self, at: ViewFrame) -> Matte | None:
        return _gaps(self.work, at)

    def whole_clean_frame(self, at: ViewFrame) -> Masked | None:
        return None


@task
def _filled_gaps(work: Work, at: ViewFrame) -> Patch | None:
    return SteadyPlates(work).filled_by(AUTO, at)


def steadied(work: Work, at: ViewFrame) -> Steadied:
    warp = warp_of(work, at.frame)
    held = None if warp.is_identity else logo(work, at)
    gaps = _filled_gaps(work, at) if held or settings_of(work).borders == "fill" else None
    return Steadied(_fill_before(work, at), warp, gaps, held)
