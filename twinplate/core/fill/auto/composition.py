"""One picture's fill: pull what can be seen, inherit what was invented elsewhere, and invent the rest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec.structs import astuple

from twinplate.core.document.clean_frames import first_eye, is_painted, source_picture
from twinplate.core.fill.analysis_window import AnalysisWindow
from twinplate.core.fill.auto import fusion
from twinplate.core.fill.auto.chains import MARGIN, chain, hop, link, stride_at
from twinplate.core.fill.auto.exposure import exposures
from twinplate.core.fill.auto.fusion import Candidate, Canvas
from twinplate.core.fill.auto.layers import along_layers, impostors
from twinplate.core.fill.auto.momentum import with_momentum
from twinplate.core.fill.auto.visibility import HIDDEN, LOST, RING, Hop, Reach
from twinplate.core.fill.blending import copy_where
from twinplate.core.fill.matching import like_this_eye
from twinplate.core.fill.patch_match import invent
from twinplate.core.fill.sampling import REACH, sample
from twinplate.core.fill.sources import crop, invented, look_of, pieces
from twinplate.core.geometry import Box, dilated, reframe, values_at
from twinplate.core.jobs.tasks import Work, task
from twinplate.core.media.patch import Origin, Patch, Provenance
from twinplate.core.motion.tracks import groups
from twinplate.core.pipeline.mattes import hidden, matte
from twinplate.core.pipeline.scene import Scene, extent

TWIN = 0.5
"""How much the first eye's fill counts in the second, so that both show one thing at one depth."""
LONGER = 4
"""Momentum seeks sources so many frames beyond the last that the chains needed."""
UNBACKED = 4
BEHIND, IN_FRONT = 0.8, 2.0
"""How much the background layer counts, and how much more one in front of it. The other ways to a source count 1."""
AGEING = 0.8
"""A source counts less by this power of its distance in frames."""


def _pulled(
    work: Work[Scene], reach: Reach, wanted: np.ndarray, view: str, frame: int, way: int, worth: np.ndarray | float = 1
) -> Candidate:
    channels = source_picture(work, view, frame).shape[2]
    places = reach.places.view(np.complex64).ravel()
    pixels = np.zeros(wanted.size, f"V{4 * channels}")
    weight = np.zeros(wanted.size, np.float32)
    origin = np.full(wanted.size, Origin.THIS_EYE if way else Origin.OTHER_EYE, np.uint8)
    seen = np.flatnonzero(wanted & (reach.steps > 0))
    frames = np.zeros(wanted.size, np.int32)
    by_step = groups(reach.steps.ravel()[seen])
    gains = exposures(work, view, frame, way, max(by_step, default=0) * abs(way))
    for step, members in by_step.items():
        source = (view, frame + way * step)
        here = seen[members]
        painted = is_painted(work, *source)
        unread = None if painted else hidden(work, *source)
        found = sample(source_picture(work, *source), places[here, None].view(np.float32), unread)
        for channel, gain in zip(
            found.T, np.resize(gains[min(step, len(gains) - 1)], 3 if channels > 2 else 1), strict=False
        ):
            channel *= gain
        real = ~np.isnan(found[:, 0])  # A place that was enlarged from a coarser grid may land in the hole.
        here = here[real]
        # Whole pixels index quicker.
        pixels[here] = found.view(pixels.dtype)[:, 0][real]
        frames[here] = way * step
        weight[here] = 1 / step ** (1 if painted else AGEING)  # Two clean frames blend evenly.
        if painted:
            origin[here] = Origin.CLEAN_FRAME
    shape = wanted.shape
    values = pixels.view(np.float32).reshape(*wanted.shape, channels)
    return Candidate(
        values, weight.reshape(shape) * np.float32(worth), frames.reshape(shape), origin.reshape(shape), way
    )


def _seen(
    work: Work[Scene], view: str, frame: int, canvas: Canvas, hole: np.ndarray, chains: dict[int, Hop]
) -> list[Candidate]:
    box = canvas.box
    wanted = dilated(hole, RING)
    candidates = []
    reaches = {way: reach.over(box) for way, reach in chains.items()}
    for way, reach in reaches.items():
        reach.steps[impostors(work, view, frame, way, reach)] = LOST
    # Where the motion around the hole never brings a pixel into view, a limb that flew in is no guide for long.
    revealed = np.any([reach.steps > 0 for reach in reaches.values()], axis=0)
    chained = []
    coasted = []
    for way, reach in reaches.items():
        pulled = partial(_pulled, work, view=view, frame=frame, way=way)
        chained.append(pulled(reach, wanted))
        longest = 99 if (reach.steps[hole] == HIDDEN).any() else LONGER + reach.steps.max()
        coasting = with_momentum(work, view, frame, way, box, longest)
        coasted.append(pulled(coasting, wanted & (revealed | (coasting.steps <= UNBACKED))))
        layered, in_front = along_layers(work, view, frame, way, box)
        candidates.append(pulled(layered, wanted, worth=BEHIND + IN_FRONT * in_front))
    for pair in (chained, coasted):
        candidates += fusion.bridged(pair[0], pair[1], canvas) if len(pair) == 2 else pair
    for other in extent(work).others(view):
        if across := link(work, view, frame, other, frame):
            eye = _pulled(work, across.over(box), np.ones_like(hole), other, frame, 0)
            values = like_this_eye(eye.values, eye.weight > 0, canvas.plate, canvas.known)
            candidates.append(replace(eye, values=values, weight=eye.weight * wanted))
    return [candidate for candidate in candidates if candidate.weight[hole].any()]


def _elders(work: Work[Scene], view: str, frame: int) -> Iterator[tuple[Hop | None, str, int]]:
    """The pictures that invent before this one: the first eye, then the frames that bracket it at a longer stride."""
    shot = extent(work)
    first = first_eye(work)
    if view != first:
        yield link(work, view, frame, first, frame), first, frame
    stride = stride_at(frame - shot.first)
    for elder in sorted((frame - stride, frame + stride), key=lambda other: -stride_at(other - shot.first)):
        if elder in shot.frames:
            yield hop(work, view, frame, elder - frame), view, elder


def _inherited(work: Work[Scene], reach: Reach, view: str, frame: int, later: int) -> Candidate:
    """What an elder's finished fill has where this hole's pixels are still hidden."""
    waiting = reach.steps == HIDDEN
    box = Box.around(reach.places[waiting]).grown(REACH) & extent(work).box
    patch = composed(work, view, frame)
    plate, known = crop(work, view, frame, box, patch)
    places = reach.places[waiting] - box.origin
    values = np.zeros((*waiting.shape, plate.shape[2]), np.float32)
    provenance = Provenance.invented(waiting.shape)
    values[waiting] = sample(plate, places)
    if patch:
        frames, origin = (
            values_at(reframe(x, patch.box, box), places) for x in (patch.provenance.frames, patch.provenance.origin)
        )
        provenance.took(
            waiting, frames + later, np.where((origin == Origin.THIS_EYE) & (not later), Origin.OTHER_EYE, origin), 0
        )
    waiting[waiting] = values_at(~dilated(~known, REACH), places)
    return Candidate(values, waiting.astype(np.float32), provenance.frames, provenance.origin, 0)


def _twin(work: Work[Scene], view: str, frame: int, box: Box, seen: list[Candidate]) -> list[Candidate]:
    """The first eye's fill, as one more voice where the second eye has sources of its own."""
    first = first_eye(work)
    step = link(work, view, frame, first, frame) if seen and view != first else None
    if not step or not ((across := step.over(box)).steps == HIDDEN).any():
        return []
    twin = _inherited(work, across, first, frame, 0)
    return [replace(twin, weight=TWIN * twin.weight * np.any([one.weight > 0 for one in seen], axis=0))]


def _piece(
    work: Work[Scene], view: str, frame: int, box: Box, hole: np.ndarray, chains: dict[int, Hop]
) -> tuple[np.ndarray, Provenance]:
    canvas = Canvas(*crop(work, view, frame, box), AnalysisWindow.over(box), partial(look_of, work))
    provenance = Provenance.invented(box.shape)

    def take(candidates: list[Candidate]) -> None:
        values, found, sources = fusion.fused(candidates, canvas)
        new = hole & found & ~canvas.known
        parts = (values, new, *astuple(sources)), (canvas.plate, canvas.known, *astuple(provenance))
        for source, target in zip(*parts, strict=True):
            if target.ndim == 2:
                np.copyto(target, source, where=new)
            else:
                copy_where(new, source, target)

    seen = _seen(work, view, frame, canvas, hole, chains)
    take(seen + _twin(work, view, frame, box, seen))
    elders = _elders(work, view, frame)
    while (missing := hole & ~canvas.known).any() and (elder := next(elders, None)):
        way, elder_view, elder_frame = elder
        if way and ((reach := way.over(box)).steps[missing] == HIDDEN).any():
            take([_inherited(work, reach, elder_view, elder_frame, elder_frame - frame)])
    provenance.confidence[provenance.origin == Origin.INVENTED] = 0
    if missing.any():
        return invented(work, view, frame, box, canvas.plate, canvas.known, invent), provenance
    return canvas.plate, provenance


@task
def composed(work: Work[Scene], view: str, frame: int) -> Patch | None:
    if not (removed := matte(work, view, frame)):
        return None
    if is_painted(work, view, frame):
        provenance = Provenance.invented(removed.box.shape)
        provenance.took(removed.alpha > 0, 0, Origin.CLEAN_FRAME, 1)
        return Patch(removed, source_picture(work, view, frame)[removed.box.slices], provenance)
    chains = {way: reach for way in (-1, 1) if (reach := chain(work, view, frame, way))}
    parts = []
    for piece in pieces(removed, MARGIN):
        box = piece.grown(MARGIN) & extent(work).box
        parts.append(
            (piece, box, *_piece(work, view, frame, box, reframe(removed.over(piece) > 0, piece, box), chains))
        )
    return Patch.assembled(removed, parts)
