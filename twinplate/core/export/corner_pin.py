"""A cluster's or a surface's motion for other tools: four corners in every frame, as CSV or as a Nuke CornerPin2D."""

import csv
import io
from pathlib import Path

import numpy as np

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.errors import Fault
from twinplate.core.export.targets import safe_names
from twinplate.core.extent import ViewFrame
from twinplate.core.files import atomic
from twinplate.core.geometry import Box, transform
from twinplate.core.media.shot import Shot
from twinplate.core.motion.poses import Motion
from twinplate.core.motion.tracks import Tracks
from twinplate.core.segment.clusters import Clusters
from twinplate.core.surfaces.quads import corners_of


def _corners(tracks: Tracks, motion: Motion, shot: Shot) -> tuple[int, np.ndarray]:
    """The frame where the tracks are most, and their box there as (views, frames, 4, 2), from the bottom left."""
    view = int(tracks.view.min())
    own = tracks.frame[tracks.view[tracks.owner] == view]
    reference = int(np.bincount(own - own.min()).argmax() + own.min())
    _, points = tracks.at(view, reference)
    box = Box.around(tracks.xy[points]).grown(2).corners[::-1]
    maps = [[motion.between((view, reference), (to, frame)) for frame in shot.frames] for to in range(len(shot.views))]
    return reference, np.array([[transform(matrix, box) for matrix in row] for row in maps])


def _csv(corners: np.ndarray, shot: Shot) -> str:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["view", "frame", *(f"{axis}{corner}" for corner in range(1, 5) for axis in "xy")])
    for view, row in zip(shot.views, corners, strict=True):
        table.writerows([view, frame, *points.ravel().round(3)] for frame, points in zip(shot.frames, row, strict=True))
    return text.getvalue()


def _nuke(corners: np.ndarray, reference: int, shot: Shot, name: str) -> str:
    """One node for each eye. Nuke counts from the bottom left corner of the bottom left pixel."""
    corners = corners * (1, -1) + (0.5, shot.size[1] - 0.5)
    word = safe_names([name.encode("ascii", "ignore").decode()])[0]
    lines = []
    for view, row in zip(shot.views, corners, strict=True):
        lines += ["push 0", "CornerPin2D {"]
        for corner, path in enumerate(row.swapaxes(0, 1), 1):
            curves = (
                " ".join(f"x{f} {value:.3f}" for f, value in zip(shot.frames, axis, strict=True)) for axis in path.T
            )
            lines.append(f" to{corner} {{" + " ".join(f"{{curve {curve}}}" for curve in curves) + "}")
            lines.append(" from{} {{{:.3f} {:.3f}}}".format(corner, *path[reference - shot.frames[0]]))
        lines += [f" name {word}_{view}" if len(shot.views) > 1 else f" name {word}", "}"]
    return "\n".join(lines) + "\n"


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".nk", ".csv"):
        raise Fault(f"Cannot write motion to {path}: the suffix must be .nk or .csv.")


def write_motion(clusters: Clusters, number: int, shot: Shot, path: Path) -> None:
    """The suffix chooses: .nk or .csv."""
    reference, corners = _corners(clusters.members(number), clusters.fit(number, shot.frames).motion, shot)
    _write(corners, reference, shot, clusters.name(number), path)


def write_surface_motion(mask: DrawnMask, shot: Shot, path: Path) -> None:
    """The corners of the surface that a mask rides on. In Nuke they start from those of its first key."""
    surface = mask.surface
    if not surface or surface.errors is None:
        raise Fault(f"{mask.name} rides on no tracked surface, so it has no corners to write to {path}.")
    poses = [[mask.pose(ViewFrame(view, frame)) for frame in shot.frames] for view in shot.views]
    corners = np.array([[corners_of(pose, surface.size) for pose in row] for row in poses])
    _write(corners, min(max(surface.keys[0].frame, shot.frames[0]), shot.frames[-1]), shot, mask.name, path)


def _write(corners: np.ndarray, reference: int, shot: Shot, name: str, path: Path) -> None:
    check_suffix(path)
    text = _csv(corners, shot) if path.suffix.lower() == ".csv" else _nuke(corners, reference, shot, name)
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
