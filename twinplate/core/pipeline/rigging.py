"""The jobs that mask what a crew leaves in a shot: tracking markers and wires."""

import numpy as np

from twinplate.core.errors import Fault, notices
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.scheduler import Job
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.pixels import to_rgb
from twinplate.core.pipeline.footage import decoded, tone
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.surface_tracking import STRETCH, frames_named
from twinplate.core.roto.splines import Pose, Spline, Style
from twinplate.core.surfaces import wires
from twinplate.core.surfaces.markers import markers_in
from twinplate.core.surfaces.wires import Wire


def markers_at(work: Work, at: ViewFrame, area: Matte) -> Matte | None:
    return markers_in(tone(work).apply(to_rgb(decoded(work, at, "pixels"))), area)


def _grey(work: Work, at: ViewFrame) -> np.ndarray:
    work.check()
    return tone(work).apply(decoded(work, at, "grey"))


def _first_wire(work: Work, at: ViewFrame, ends: np.ndarray) -> Wire | None:
    return wires.wire_between(_grey(work, at), ends)


def _in_other_eye(work: Work, at: ViewFrame, wire: Wire) -> Wire | None:
    return wires.wire_near(_grey(work, at), wire, in_other_eye=True)


def _stretch(work: Work, view: str, frames: range, before: Wire, last: Wire) -> list[Wire | None]:
    greys = {frame: _grey(work, ViewFrame(view, frame)) for frame in sorted(frames)}  # A movie is slow backwards.
    found = []
    for frame in frames:
        found.append(wire := wires.wire_near(greys[frame], wires.moved_on(before, last)))
        before, last = last, wire or last
    return found


def wire_shape(job: Job, scene: Scene, at: ViewFrame, ends: np.ndarray) -> Spline:
    """An open shape that is keyed on a wire wherever that shows, from (2, 2) places near its ends."""
    shot = scene.shot
    if not (first := job.result(_first_wire, at, ends)):
        raise Fault("No wire stands out between those points. Draw an open shape along it.")
    found: dict[ViewFrame, Wire | None] = {}
    for view in shot.views:
        start = first if view == at.view else job.result(_in_other_eye, at.in_view(view), first)
        found[at.in_view(view)] = start
        for frames in (range(at.frame + 1, shot.frames.stop), range(at.frame - 1, shot.frames.start - 1, -1)):
            before = last = start or first
            for index in range(0, len(frames), STRETCH):
                job.progress("Following the wire", len(found), len(shot.views) * len(shot.frames))
                some = frames[index : index + STRETCH]
                for frame, wire in zip(some, job.result(_stretch, view, some, before, last), strict=True):
                    found[ViewFrame(view, frame)] = wire
                    before, last = last, wire or last
    if lost := sorted({one.frame for one, wire in found.items() if not wire}):
        notices.warning(f"The wire does not show in {frames_named(lost)}, where its shape is guessed.")
    pictures = sorted(found, key=lambda one: (one != at, one.frame))
    poses = tuple(Pose.of(*one, wire.knots) for one in pictures if (wire := found[one]))
    return Spline(poses, style=Style(closed=False, width=first.stroke))
