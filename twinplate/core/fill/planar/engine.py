"""The sliding window: register its frames, guess, choose a source for each pixel, and blend."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.fill.labelling import FORBIDDEN, best_labels
from twinplate.core.fill.membrane import relit, smoothed_over
from twinplate.core.fill.offsets import stitched
from twinplate.core.fill.planar import energy, registration
from twinplate.core.fill.sources import crop, earlier, invented, is_source, look_of, pieces
from twinplate.core.geometry import Box, coverage, dilated, reframe, scaling, transform, translation, values_at
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.media.patch import Origin, Patch, Provenance
from twinplate.core.media.pixels import luma, to_float
from twinplate.core.motion import features
from twinplate.core.motion.masked_flow import masked_flow
from twinplate.core.pipeline.mattes import hidden, matte
from twinplate.core.pipeline.scene import Scene, extent, small_picture

REACH = 10
"""M: the window holds so many frames on each side."""
DENSE = 14
"""So many of the best-aligned frames are then aligned by dense flow too, as the paper suggests (section IV-E)."""
AGE = 1.0
"""E0 cannot see what moves inside the hole, so it also grows with a source's distance in time."""
MARGIN = 16


class Survey(Struct, frozen=True, eq=False):
    """What registration needs of one picture, at the size of `small_picture`."""

    rgb: np.ndarray
    known: np.ndarray
    regions: np.ndarray
    features: features.Features


class Alignment(Struct, frozen=True, eq=False):
    planes: dict[int, np.ndarray]
    """For each region of the source that could be registered, the map from the target's pixels to the source's."""
    error: float


class Aligned(NamedTuple):
    view: str
    frame: int
    values: np.ndarray
    known: np.ndarray
    real: np.ndarray
    """Where it is footage, and not something that an earlier frame made up."""
    error: float


@task
def _survey(work: Work[Scene], view: str, frame: int) -> Survey:
    rgb = small_picture(work, view, frame)
    shot = extent(work)
    covered = (coverage(hidden(work, view, frame), shot.box) > 0).astype(np.float32)
    hole = dilated(cv2.resize(covered, rgb.shape[1::-1], interpolation=cv2.INTER_AREA) > 0, shot.reduction - 1)
    rgb = smoothed_over(rgb, hole)
    found = features.detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), ~dilated(hole, 4))
    return Survey(rgb, ~hole, registration.regions(rgb), found)


@task
def _alignment(work: Work[Scene], view: str, frame: int, from_view: str, from_frame: int) -> Alignment:
    target = _survey(work, view, frame)
    source = _survey(work, from_view, from_frame)
    planes = registration.region_planes(source.regions, *features.matches(source.features, target.features))
    grey, wanted = (cv2.cvtColor(survey.rgb, cv2.COLOR_RGB2GRAY) for survey in (source, target))
    holed = (
        np.where(one.known, cv2.GaussianBlur(g.astype(np.float32), (3, 3), 0), np.nan)
        for one, g in ((source, grey), (target, wanted))
    )
    if not (planes := registration.polished(planes, source.regions, *holed)):
        rigid = registration.rigid_plane(grey, wanted, source.known)
        planes = dict.fromkeys(range(source.regions.max() + 1), rigid)
    planes = {region: np.linalg.pinv(plane) for region, plane in planes.items()}
    grid = Box.of(target.known.shape[::-1]).grid()[::4, ::4]
    aligned = np.zeros((*grid.shape[:2], 3), np.uint8)
    known = np.zeros(grid.shape[:2], bool)
    for region, plane in planes.items():
        places = cv2.perspectiveTransform(grid, plane).clip(-9, 1e4)
        own = (values_at(source.regions, places) == region) & values_at(np.pad(source.known, 1), places + 1)
        aligned[own] = cv2.remap(source.rgb, places, None, cv2.INTER_LINEAR)[own]
        known[own] = True
    error = energy.alignment_error(to_float(target.rgb[::4, ::4]), to_float(aligned), known & target.known[::4, ::4])
    error += AGE * np.log1p(abs(from_frame - frame))
    grow = scaling(extent(work).reduction)
    return Alignment({region: grow @ plane @ np.linalg.inv(grow) for region, plane in planes.items()}, float(error))


def _window(work: Work[Scene], view: str, frame: int) -> list[tuple[str, int]]:
    frames = [other for other in range(frame - REACH, frame + REACH + 1) if is_source(work, other)]
    return [(eye, other) for eye in extent(work).views for other in frames if (eye, other) != (view, frame)]


def groundwork(work: Work[Scene], view: str, frame: int) -> None:
    for source in _window(work, view, frame) if matte(work, view, frame) else ():
        _alignment(work, view, frame, *source)


def _aligned(
    work: Work[Scene], grid: np.ndarray, source: tuple[str, int], alignment: Alignment, patch: Patch | None
) -> Aligned | None:
    """A source at these places of the target. Regions that overlap are averaged, and what none covers is unknown."""
    shot = extent(work)
    regions = _survey(work, *source).regions
    shape = grid.shape[:2]
    total = np.float32(0)
    count = np.zeros(shape, np.float32)
    real = np.zeros(shape, bool)
    for region, plane in alignment.planes.items():
        reach = Box.around(transform(plane, Box.around(grid.reshape(-1, 2)).corners).clip(-9, 1e5)).grown(3) & shot.box
        if reach.empty:
            continue
        values, known = crop(work, *source, reach, patch)
        places = cv2.perspectiveTransform(grid, translation(-reach.x0, -reach.y0) @ plane).clip(-9, 1e5)
        usable = values_at(np.pad(~dilated(~known, 2), 1), places + 1)
        usable &= values_at(regions, (places + reach[:2] + 0.5) / shot.reduction - 0.5) == region
        real |= usable & ~(values_at(reframe(patch.invented, patch.box, reach), places) if patch else np.False_)
        warped = cv2.remap(values, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        total = total + warped.reshape(*shape, -1) * usable[..., None]
        count = count + usable
    return (
        Aligned(*source, total / np.maximum(count, 1)[..., None], count > 0, real, alignment.error)
        if count.any()
        else None
    )


def _stack(
    work: Work[Scene], view: str, frame: int, box: Box, hole: np.ndarray, finished: dict[tuple[str, int], Patch | None]
) -> list[Aligned]:
    """The window's frames that have something for a hole, the best aligned first."""

    def grey(values: np.ndarray, known: np.ndarray) -> np.ndarray:
        return np.where(known, 255 * luma(look_of(work, values)), np.nan)

    stack = list[Aligned]()
    wanted = grey(*crop(work, view, frame, box))
    for source in sorted(_window(work, view, frame), key=lambda source: _alignment(work, view, frame, *source).error):
        how = source, _alignment(work, view, frame, *source), finished.get(source)
        one = _aligned(work, box.grid(), *how)
        if one and one.known[hole].any() and len(stack) < DENSE:
            one = _aligned(work, box.grid() + masked_flow(wanted, grey(one.values, one.known)), *how)
        if one and one.known[hole].any():
            stack.append(one)
    return stack


def _chosen(work: Work[Scene], stack: list[Aligned], guess: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Each pixel's place in the stack (equation 3), or -1 where no frame has it."""
    labels = np.full(region.shape, -1)
    if stack and (region := region & np.any([one.known for one in stack], axis=0)).any():
        known = np.array([one.known for one in stack])
        wanted = look_of(work, guess)
        looks = np.array([np.where(one.known[..., None], look_of(work, one.values), wanted) for one in stack])
        errors = np.array([one.error for one in stack], np.float32)[:, None, None]
        terms = errors, energy.stationarity(looks, known), energy.prediction_error(looks, wanted)
        total = sum(weight * term for weight, term in zip(energy.WEIGHTS, terms, strict=True))
        costs = np.where(known, total, FORBIDDEN)
        labels[region] = best_labels(
            costs[:, region], looks[:, region], region, energy.SEAMS, energy.ROUNDS, work.check
        )
    return labels


@task
def _iteration(work: Work[Scene], view: str, frame: int, iteration: int) -> Patch | None:
    if not (removed := matte(work, view, frame)):
        return None
    window = _window(work, view, frame)
    # Finished frames are fed back. They are asked for in order, so that none has to wait deep inside another.
    finished = {picture: _iteration(work, *picture, iteration) for picture in earlier(work, view, frame)}
    if iteration > 1:
        finished = {
            picture: _iteration(work, *picture, iteration - 1) for picture in [*window, (view, frame)]
        } | finished
    parts = []
    for piece in pieces(removed, MARGIN):
        box = piece.grown(MARGIN) & extent(work).box
        plate, known = crop(work, view, frame, box)
        hole = reframe(removed.over(piece) > 0, piece, box)
        if iteration > 1:
            guess = crop(work, view, frame, box, finished[view, frame])[0]
        else:
            guess = invented(work, view, frame, box, plate, known, stitched)
        stack = _stack(work, view, frame, box, hole, finished)
        labels = _chosen(work, stack, guess, dilated(hole, 1))
        values = guess.copy()
        provenance = Provenance.invented(box.shape)
        for label in np.unique(labels[labels >= 0]):
            giver = stack[label]
            taken = labels == label
            values[taken] = giver.values[taken]
            origin = Origin.THIS_EYE if giver.view == view else Origin.OTHER_EYE
            provenance.took(taken, giver.frame - frame, origin, 1 / (1 + np.expm1(giver.error) / 200))
        provenance.origin[~np.any([one.real for one in stack], axis=0)] = Origin.INVENTED
        parts.append((piece, box, relit(values, plate, known & (dilated(hole, 1))), provenance))
    return Patch.assembled(removed, parts)


@fact
def _iterations(work: Work[Scene]) -> int:
    return work.world.project.fill.iterations


def fill(work: Work[Scene], view: str, frame: int) -> Patch | None:
    return _iteration(work, view, frame, _iterations(work))
