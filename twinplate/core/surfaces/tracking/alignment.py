"""Laying a reference on a picture by its pixels.

Gauss-Newton steps, coarse to fine, find the pose together with the blur by which the two differ. Light is matched
place by place. Pixels that still differ by more than a small shift would explain lose their say.
"""

import math
from typing import NamedTuple

import numpy as np

from twinplate.core.fill.matching import blurred
from twinplate.core.geometry import gradients, transform, translation
from twinplate.core.motion.poses import design_of, matrix_of
from twinplate.core.surfaces.blur import softened, widest, within
from twinplate.core.surfaces.pooling import local_ratio, weighted_quantile
from twinplate.core.surfaces.quads import is_in_front, jacobian
from twinplate.core.surfaces.tracking import references
from twinplate.core.surfaces.tracking.references import GreyPyramid, Level, SurfaceReference, pooled_slopes


class Aligning(NamedTuple):
    """Lengths are in pixels of the level in hand. A misfit is a difference, as the shift that would cause it."""

    steps: tuple[int, ...] = (8, 5, 8)
    """At most, on the finest level, the next, and all others. Only a heavy blur needs them all."""
    settled: tuple[float, ...] = (0.1, 0.2)
    """A smaller step is the last: on the finest level, and on the others."""
    settled_blur: float = 0.25
    """If the blur's variance also changed by less than this."""
    light_reach: float = 4
    """Light is matched over so many pixels: a soft shadow is narrower than the shape, and wider than its texture."""
    black: float = 0.03
    """Added to greys before their ratio is taken."""
    uneven_light: float = 0.3
    """At first, a pixel is half trusted if the logarithm of its gain is so far from the others'."""
    outlier_light: float = 0.003
    """Outliers keep this much say in the light, so that a deep shadow is taken in."""
    usual_share: float = 0.3
    """The misfit that this share of the texture stays under is the usual one."""
    usual_misfits: tuple[float, float] = (0.08, 0.45)
    """Its range: from the errors of resampling, to well under the misfit of unrelated pictures."""
    leniency: float = 2.2
    """A pixel counts half at so many times the usual misfit."""
    agreeing_misfit: float = 0.55
    """Half of a pixel agrees at this misfit. Unrelated pictures have 1.5 or more."""
    surround_weight: float = 0.6
    """On the finest level, where what does not belong is known, the surround counts at least this much."""
    samples: int = 12_000
    """The pixels that enter one step, at most."""
    correlated_pixels: float = 50
    """So many neighbours share one error, after smoothing."""
    freedom: tuple[float, ...] = (10, 10, 0.1, 0.1, 0.05, 0.05, 0.02, 0.02)
    """How far each term may be expected to stray from the guess, in the shape's radii."""
    blur_freedom: float = 2
    """The same for one step of the blur's variance."""
    shared_blur: float = 0.08
    """Both pictures get this share of the blur between them, since a covariance does not tell its finer shape."""
    most_blur: float = 64
    """Variance on the finest level: a streak of 28 pixels."""


TUNING = Aligning()
POSE_TERMS = 8


class Alignment(NamedTuple):
    pose: np.ndarray
    """The 3x3 map from the plane to the picture."""
    blur: np.ndarray
    """By how much the picture is softer than the reference, in pixels of its finest level."""
    agreement: float = 0
    """The share of the reference's texture in view that the picture shows too."""
    agreeing: np.ndarray | None = None
    """From 0 to 1 for each pixel of the last level. What is out of view has 1."""
    information: np.ndarray = np.zeros((POSE_TERMS, POSE_TERMS))
    """The inverse covariance of the terms of a small change to the pose."""


class _Comparison(NamedTuple):
    difference: np.ndarray
    across: np.ndarray
    down: np.ndarray
    scale: np.ndarray
    """What a squared difference is divided by to give a squared misfit."""
    misfit: np.ndarray
    """Squared."""


def _compared(level: Level, grey: np.ndarray, blur: np.ndarray, trust: np.ndarray) -> _Comparison:
    """Each is blurred wherever it is the sharper, and the picture is given the reference's light."""
    shared = np.eye(2) * TUNING.shared_blur * widest(blur)
    wanted = softened(level.grey, within(blur, 0, np.inf) + shared)
    found = softened(grey, within(-blur, 0, np.inf) + shared)
    wanted, found = wanted + TUNING.black, found + TUNING.black
    found *= local_ratio(wanted[..., None], found[..., None], trust, TUNING.light_reach)[..., 0]
    across, down = gradients((wanted + found) / 2)
    difference = found - wanted
    scale = pooled_slopes(across, down) + level.faint
    return _Comparison(difference, across, down, scale, blurred(difference**2, references.TUNING.pooling) / scale)


def _belief(misfit: np.ndarray, half: float) -> np.ndarray:
    """From 1 down to 0, for squared misfits; a half at this misfit."""
    return 1 / (1 + np.square(misfit / np.float32(half**2)))


def _lit_alike(wanted: np.ndarray, found: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """A first trust in each pixel, by how near its change in light is to the commonest."""
    change = np.log((found + TUNING.black) / (wanted + TUNING.black))
    return weight * _belief((change - weighted_quantile(change, weight, 0.5)) ** 2, TUNING.uneven_light)


def to_unit(reference: SurfaceReference) -> np.ndarray:
    """The 3x3 map from the plane to where terms are measured: its picture, with the shape centred and of radius 1."""
    drawn = transform(reference.pose, reference.outline)
    centre = drawn.mean(axis=0)
    radius = max(math.sqrt(((drawn - centre) ** 2).sum(axis=1).mean()), 1)
    return np.diag([1 / radius, 1 / radius, 1]) @ translation(*-centre) @ reference.pose


def _normal_equations(seen: _Comparison, weight: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the terms of the pose and then the blur's xx, xy and yy. `unit` is the map to there from the level."""
    stride = math.ceil(math.sqrt(weight.size / TUNING.samples))
    some = np.s_[::stride, ::stride]
    height, width = weight.shape
    x = (unit[0, 0] * np.arange(0, width, stride) + unit[0, 2]).astype(np.float32)
    y = (unit[1, 1] * np.arange(0, height, stride) + unit[1, 2]).astype(np.float32)[:, None]
    across = seen.across[some] / np.float32(unit[0, 0])
    down = seen.down[some] / np.float32(unit[0, 0])
    outward = across * x + down * y
    pose = [across, down, outward, down * x - across * y, across * x - down * y, across * y + down * x]
    xx, xy = gradients(seen.across)
    _, yy = gradients(seen.down)
    rows = np.array([*pose, -x * outward, -y * outward, -xx[some] / 2, -xy[some], -yy[some] / 2])
    rows = rows.reshape(len(rows), -1)
    weighted = rows * (weight[some] * np.float32(stride**2 / TUNING.correlated_pixels)).ravel()
    return (weighted @ rows.T).astype(float), -(weighted @ seen.difference[some].ravel()).astype(float)


def _on_level(
    reference: SurfaceReference, index: int, sight: GreyPyramid, start: Alignment, terms: int, support: np.ndarray
) -> Alignment:
    level = reference.levels[index]
    from_plane = to_unit(reference)
    unit = from_plane @ level.to_plane
    unit /= unit[2, 2]
    supported = level.resized(support)
    judging = level.say * np.maximum(supported, level.inside)
    fitting = supported * (level.say if index else np.maximum(level.say, TUNING.surround_weight))
    free = [*range(terms), *range(POSE_TERMS, POSE_TERMS + 3)]
    stiffness = np.array([*TUNING.freedom, *[TUNING.blur_freedom] * 3]) ** -2.0
    strayed = np.zeros(len(stiffness))
    pose = start.pose
    blur = start.blur / 4**index
    trust = None if start.agreeing is None else level.resized(start.agreeing)
    for _ in range(TUNING.steps[min(index, 2)]):
        grey, known = sight.on(pose @ level.to_plane, level.size)
        known *= level.known
        trust = _lit_alike(level.grey, grey, known * supported) if trust is None else trust
        seen = _compared(level, grey, blur, known * (trust + TUNING.outlier_light))
        texture = judging * known * (1 - level.faint / seen.scale)
        usual = math.sqrt(max(weighted_quantile(seen.misfit, texture, TUNING.usual_share), 0))
        usual = float(np.clip(usual, *TUNING.usual_misfits))
        trust = _belief(seen.misfit, TUNING.leniency * usual)
        normal, pull = _normal_equations(seen, known * fitting * trust / (seen.scale * usual**2), unit)
        step = np.zeros(len(stiffness))
        step[free] = np.linalg.solve((normal + np.diag(stiffness))[free][:, free], (pull - stiffness * strayed)[free])
        strayed[:POSE_TERMS] += step[:POSE_TERMS]
        pose = pose @ np.linalg.inv(from_plane) @ matrix_of(step[:POSE_TERMS]) @ from_plane
        if not is_in_front(pose, reference.outline):
            return Alignment(start.pose, start.blur)
        xx, xy, yy = step[POSE_TERMS:]
        most = TUNING.most_blur / 4**index
        blur = within(blur + np.array([[xx, xy], [xy, yy]]), -most, most)
        moved = np.linalg.norm(step[:POSE_TERMS]) / unit[0, 0]
        if moved < TUNING.settled[min(index, 1)] and np.abs(step[POSE_TERMS:]).max() < TUNING.settled_blur:
            break
    agreeing = _belief(seen.misfit, TUNING.agreeing_misfit)
    agreement = float((texture * agreeing).sum() / (texture.sum() + 1))
    information = normal[:POSE_TERMS, :POSE_TERMS]
    return Alignment(pose, blur * 4**index, agreement, np.maximum(agreeing, 1 - known), information)


def aligned(
    reference: SurfaceReference,
    sight: GreyPyramid,
    start: Alignment,
    terms: int,
    support: np.ndarray | None = None,
    levels: range | None = None,
) -> Alignment:
    """Refine the first so many terms of a pose, and the blur, on some of the levels from the coarsest down.

    `support` says from 0 to 1, on a grid of any size over the reference, what has been moving with the surface.
    """
    support = np.ones((1, 1), np.float32) if support is None else support
    for index in reversed(range(len(reference.levels)) if levels is None else levels):
        start = _on_level(reference, index, sight, start, terms, support)
    return start


def corner_information(reference: SurfaceReference, found: Alignment, corners: np.ndarray) -> np.ndarray:
    """The (8, 8) inverse covariance of where an alignment puts (4, 2) corners of the plane, in pixels."""
    from_plane = to_unit(reference)
    places = transform(from_plane, corners)
    to_picture = found.pose @ np.linalg.inv(from_plane)
    moves = design_of(places, places).transpose(2, 0, 1)
    by_terms = np.vstack([jacobian(to_picture, place) @ move for place, move in zip(places, moves, strict=True)])
    to_terms = np.linalg.inv(by_terms)
    return to_terms.T @ found.information @ to_terms
