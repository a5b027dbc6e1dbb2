"""Giving a mask its motion and its depth."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from twinplate.core.document.masks import Anchor, Mask
from twinplate.core.errors import Fault
from twinplate.core.geometry import Matte, transform, translation
from twinplate.core.media.naming import RIGHT
from twinplate.core.media.pixels import Tone
from twinplate.core.media.shot import Shot
from twinplate.core.motion.flow import shift_under
from twinplate.core.motion.poses import Motion
from twinplate.core.segment.clusters import Clusters

NEIGHBOURS = 40
"""Tracks that a surface is fitted to."""


def _first_shape(mask: Mask, shot: Shot) -> tuple[int, Matte] | None:
    plain = replace(mask, invert=False, lifetime=None, eyes="both", grow=0, feather=0)
    for mark in (mark for mark in mask.marks if mark.view == mask.hero):
        if matte := plain.matte(mark.view, mark.frame, shot.box, plain.paint(mark.view, mark.frame, shot.box)):
            return mark.frame, matte
    return None


def _disparity_under(mask: Mask, shot: Shot) -> float:
    """That of what its first key covers."""
    if len(shot.views) == 1 or not (first := _first_shape(mask, shot)):
        return 0
    eyes = [shot.read(view, first[0]) for view in sorted(shot.views, key=lambda view: view != mask.hero)]
    tone = Tone.measure(eyes, linear=shot.format.encoding == "linear")
    return shift_under(first[1], *map(tone.grey, eyes)) * (-1 if mask.hero == RIGHT else 1)


def _surface(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The map into the other eye of the plane through the tracks around a place."""
    points = points[np.argsort(np.hypot(*(points[:, :2] - centre).T))[:NEIGHBOURS]]
    design = np.column_stack([points[:, :2] - centre, np.ones(len(points))])
    terms = np.array([0, 0, np.median(points[:, 2])])
    for _ in range(6):
        miss = np.abs(design @ terms - points[:, 2])
        weighted = design.T / (1 + (miss / (np.median(miss) + 0.1)) ** 2)
        terms = np.linalg.solve(weighted @ design + np.diag([50, 50, 0]), weighted @ points[:, 2])
    return np.eye(3) + np.outer((1, 0, 0), terms) @ translation(*-centre)


def _on_surface(mask: Mask, clusters: Clusters, number: int | None, shot: Shot) -> Motion:
    """The mask's motion in its first eye, and in the other wherever the ground around it puts it."""
    if not (first := _first_shape(mask, shot)):
        return mask.motion
    hero = int(mask.hero == RIGHT)
    tracks = clusters.tracks
    frame, matte = first
    poses = np.array([mask.motion.pose(hero, other) for other in shot.frames])
    maps = []
    middle = matte.box.corners.mean(axis=0)
    for other in shot.frames:
        alive, points = tracks.at(hero, other)
        points = tracks.points[points[clusters.labels[alive] != number]].astype(float)
        centre = transform(mask.motion.between((hero, frame), (hero, other)), middle)
        held = mask.motion.between((hero, other), (1 - hero, other))
        maps.append(_surface(points, centre) if len(points) >= 6 else held)
    padded = np.pad(maps, ((3, 3), (0, 0), (0, 0)), "edge")
    steady = np.lib.stride_tricks.sliding_window_view(padded, 7, axis=0).mean(axis=-1)
    return Motion(shot.frames[0], np.array([poses, steady @ poses][:: -1 if hero else 1]))


def background_cluster(clusters: Clusters) -> int:
    """The cluster that is spread widest."""
    firsts = clusters.tracks.points[clusters.tracks.offsets[:-1], :2]
    spread = {n: firsts[clusters.labels == n].std(axis=0).prod() * clusters.sizes[n] ** 0.5 for n in clusters.numbers}
    return max(spread, key=spread.__getitem__)


def anchored(mask: Mask, anchor: Anchor, clusters: Clusters | None, shot: Shot, number: int | None = None) -> Mask:
    """Moving with the cluster of this number, the background or nothing; and at the depth that it asks for."""
    if anchor in ("screen", "hand"):
        mask = replace(mask, follows="", motion=Motion.fixed(_disparity_under(mask, shot)))
        number = None
    elif not clusters:
        raise Fault("Track the shot first, so that there is a motion to follow.")
    elif anchor == "background":
        mask = replace(mask, follows="", motion=clusters.fit(background_cluster(clusters), shot.frames).motion)
        number = None
    else:
        number = clusters.find(mask.follows) if number is None else number
        mask = replace(mask, follows=clusters.name(number), motion=clusters.fit(number, shot.frames).motion)
    if clusters and len(shot.views) == 2 and (mask.depth == "surface" or anchor == "background"):
        mask = replace(mask, motion=_on_surface(mask, clusters, number, shot))
    return replace(mask, anchor=anchor)
