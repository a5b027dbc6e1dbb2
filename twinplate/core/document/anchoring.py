"""Giving a mask its motion and its depth."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import Anchor, DrawnMask, picture_of
from twinplate.core.errors import Fault
from twinplate.core.extent import ViewFrame
from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import Matte, transform, translation
from twinplate.core.media.naming import RIGHT
from twinplate.core.media.pixels import Tone
from twinplate.core.media.shot import Shot
from twinplate.core.motion.flow import shift_under
from twinplate.core.motion.poses import Motion
from twinplate.core.segment.clusters import Clusters


class SurfaceFitting(NamedTuple):
    tracks: int = 40
    """The nearest so many give the surface: enough to outvote strays, and still local."""
    fewest_tracks: int = 6
    """With fewer, the mask keeps its own depth."""
    slope_stiffness: float = 50
    """Holds the surface square to the camera where the tracks lie in a line."""
    tolerance: float = 0.1
    """Pixels of disparity that no track is blamed for missing by."""
    rounds: int = 6
    """Of the robust fit."""
    smoothing: int = 3
    """Frames on either side over which the surface is averaged, as tracks come and go."""


TUNING = SurfaceFitting()


def first_shape(mask: DrawnMask, shot: Shot) -> tuple[int, Matte] | None:
    """The first frame of its hero eye in which something is drawn, and that drawing as it is."""
    plain = replace(mask, invert=False, lifetime=None, eyes="both", grow=0, feather=0)
    for at in (picture_of(mark) for mark in mask.marks if mark.view == mask.hero):
        if matte := plain.matte(at, shot.box, plain.draft(at, shot.box)):
            return at.frame, matte
    return None


def shift_to_other_eye(matte: Matte, at: ViewFrame, shot: Shot) -> float:
    """How many pixels to the right a stereo shot's other eye shows what a matte covers."""
    eyes = [shot.read(view, at.frame) for view in sorted(shot.views, key=lambda view: view != at.view)]
    tone = Tone.measure(eyes, linear=shot.format.encoding == "linear")
    return shift_under(matte, *map(tone.grey, eyes))


def _disparity_under(mask: DrawnMask, shot: Shot) -> float:
    """That of what its first key covers."""
    if len(shot.views) == 1 or not (first := first_shape(mask, shot)):
        return 0
    frame, matte = first
    return shift_to_other_eye(matte, ViewFrame(mask.hero, frame), shot) * (-1 if mask.hero == RIGHT else 1)


def _surface(places: np.ndarray, disparities: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The 3x3 map into the other eye of the plane through the tracks around a place."""
    nearest = np.argsort(np.hypot(*(places - centre).T))[: TUNING.tracks]
    terms, _ = robust_least_squares(
        np.column_stack([places[nearest] - centre, np.ones(len(nearest))]),
        disparities[nearest],
        start=np.array([0, 0, np.median(disparities[nearest])]),
        stiffness=np.array([TUNING.slope_stiffness, TUNING.slope_stiffness, 0]),
        tolerance=TUNING.tolerance,
        rounds=TUNING.rounds,
    )
    return np.eye(3) + np.outer((1, 0, 0), terms) @ translation(*-centre)


def _on_surface(mask: DrawnMask, clusters: Clusters, number: int | None, shot: Shot) -> Motion:
    """The mask's motion in its hero eye, and in the other wherever the ground around it puts it."""
    if not (first := first_shape(mask, shot)):
        return mask.motion
    key_frame, matte = first
    hero = int(mask.hero == RIGHT)
    tracks = clusters.tracks
    middle = matte.box.corners.mean(axis=0)
    maps = []
    for frame in shot.frames:
        alive, points = tracks.at(hero, frame)
        around = points[clusters.labels[alive] != number]
        if len(around) >= TUNING.fewest_tracks:
            centre = transform(mask.motion.between((hero, key_frame), (hero, frame)), middle)
            maps.append(_surface(tracks.xy[around].astype(float), tracks.disparity[around].astype(float), centre))
        else:
            maps.append(mask.motion.between((hero, frame), (1 - hero, frame)))
    padded = np.pad(maps, ((TUNING.smoothing, TUNING.smoothing), (0, 0), (0, 0)), "edge")
    steady = np.lib.stride_tricks.sliding_window_view(padded, 2 * TUNING.smoothing + 1, axis=0).mean(axis=-1)
    own = np.array([mask.motion.pose(hero, frame) for frame in shot.frames])
    other = steady @ own
    return Motion(shot.frames[0], np.array([other, own] if hero else [own, other]))


def background_cluster(clusters: Clusters) -> int:
    """The cluster that is spread widest."""
    firsts = clusters.tracks.xy[clusters.tracks.offsets[:-1]]
    spread = {n: firsts[clusters.labels == n].std(axis=0).prod() * clusters.sizes[n] ** 0.5 for n in clusters.numbers}
    return max(spread, key=spread.__getitem__)


def anchored(
    mask: DrawnMask, anchor: Anchor, clusters: Clusters | None, shot: Shot, number: int | None = None
) -> DrawnMask:
    """Moving with the cluster of this number, the background or nothing; and at the depth that it asks for."""
    mask = replace(mask, surface=None)  # First, since its errors fit no other motion.
    if anchor in ("screen", "hand"):
        mask = replace(mask, follows="", motion=Motion.fixed(_disparity_under(mask, shot)))
    elif not clusters:
        raise Fault("Track the shot first, so that there is a motion to follow.")
    elif anchor == "background":
        mask = replace(mask, follows="", motion=clusters.fit(background_cluster(clusters), shot.frames).motion)
    else:
        number = clusters.find(mask.follows) if number is None else number
        mask = replace(mask, follows=clusters.name(number), motion=clusters.fit(number, shot.frames).motion)
    if clusters and len(shot.views) == 2 and (mask.depth == "surface" or anchor == "background"):
        mask = replace(mask, motion=_on_surface(mask, clusters, number if anchor == "cluster" else None, shot))
    return replace(mask, anchor=anchor)
