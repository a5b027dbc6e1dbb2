"""Other things that move near a subject. They are none of its effects, and those in front of it must be held out."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.colours import colour_odds
from twinplate.core.effects.ground import grey_of, ground_maps
from twinplate.core.effects.references import softened, warped
from twinplate.core.effects.setting import Setting
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, coverage, dilated, translation
from twinplate.core.morphology import closed, distance_to, joined, opened
from twinplate.core.motion.flow import dense_flow
from twinplate.core.roto.cues import graph_cut


class BystanderSearch(NamedTuple):
    change: float = 2.5
    """In multiples of chance: a pixel that has changed by more is no ground."""
    least_difference: int = 12
    """And by so many levels, however still the ground is."""
    thinnest: int = 2
    """The radius of the thinnest bystander. What is thinner is an edge that failed to align."""
    least_area: float = 0.08
    """As a share of the subject's."""
    own_reach: float = 0.2
    """In the subject's sizes. What lies wholly so near to it, or to its casts, may be a limb."""
    least_speed: float = 0.7
    """Pixels a frame by which a bystander's motion differs from the ground's, and from the subject's."""
    nearby: float = 0.3
    """In the subject's sizes. Only so near to it, or to its casts, is a bystander's outline worked out."""
    match_noise: float = 3.0
    """In levels. A motion that explains a pixel better by so much counts one log odd."""
    least_gain: float = 0.3
    """In those odds: how much better its own motion must explain a bystander."""
    changed_odds: float = 0.7
    """For a pixel that has changed, and so is either the subject's or the bystander's."""
    unchanged_odds: float = -2.5
    """For one that looks like the ground."""
    masked_odds: float = -2.0
    """For one that the subject's mask claims."""
    own_effect_odds: float = -1.5
    """For one that looks like the subject's shadow or reflection."""
    colour_odds: float = 3.0
    """The most that its colour gives, either way. Motion says nothing of a van's plain side."""
    rigid_odds: float = 4.0
    """The most that moving with a rigid one gives, either way."""
    rigid_mismatch: float = 12
    """In levels. A pixel that its motion explains so badly, in either neighbour, is as likely not its own."""
    sure_odds: float = 4.0
    """For one that is plainly the bystander's."""
    darkest: float = 1.25
    """What is darker than so many times the subject's shadow is no part of that."""
    shared_shade: float = 0.05
    """The log ratio from which darkness beside another mask may be the subject's shadow."""
    level: float = 0.03
    """In the subject's sizes. What stands on the ground no higher up the picture than this is in front."""


TUNING = BystanderSearch()


class Bystanders(NamedTuple):
    all: np.ndarray
    in_front: np.ndarray
    ghosts: np.ndarray
    """Where the plate shows one, since it passes there in most of the frames that are compared."""


class _Motions:
    """How well motions over the ground explain a box. It looks well beyond that, since a van is quick."""

    def __init__(self, inputs: Subjects, subject: str, at: ViewFrame, box: Box, margin: int) -> None:
        wide = box.grown(margin) & inputs.extent.box
        self._inner = box.within(wide)
        self._grey = grey_of(softened(inputs.picture(at)[wide.slices]))
        self._neighbours: dict[int, np.ndarray] = {}
        """The frames after and before, with the ground held still."""
        for way in (1, -1):
            for other, matrix in itertools.islice(ground_maps(inputs, subject, at, way), 1):
                rgb = warped(inputs.picture(other), matrix @ translation(*wide.origin), wide)
                self._neighbours[way] = grey_of(softened(rgb))

    def flows(self) -> list[np.ndarray]:
        """In pixels a frame, by each neighbour."""
        return [way * dense_flow(self._grey, other, rough=True)[self._inner] for way, other in self._neighbours.items()]

    def mismatches(self, velocity: np.ndarray) -> np.ndarray:
        """(neighbours, height, width): how badly a motion explains each pixel, in levels."""
        errors = []
        for way, other in self._neighbours.items():
            shift = translation(*-way * velocity)[:2]
            shifted = cv2.warpAffine(other, shift, other.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            errors.append(cv2.blur(cv2.absdiff(self._grey, shifted)[self._inner], (5, 5)))
        return np.array(errors, np.float32)


def _like_own_effects(setting: Setting) -> np.ndarray:
    """What looks like the subject's shadow or reflection, near where those should fall."""
    background = setting.background
    darkening = background.darkening
    darkest = TUNING.darkest * setting.shadow.depth
    like_shadow = (darkening > 0) & (2 * background.shade > darkening) & (darkening < darkest)
    near_shadow = distance_to(setting.shadow.flags) < TUNING.own_reach * setting.size
    return (like_shadow & near_shadow) | dilated(setting.reflection.flags, 3)


def _own_colours(setting: Setting, masked: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """(N, 3): those of the subject, of the ground, and of the ground in its shadow."""
    background = setting.background
    ground = background.picture[~changed & background.seen]
    shaded = (ground * np.exp(-setting.shadow.depth)).astype(np.uint8)
    return np.concatenate([background.picture[masked], ground, shaded])


def _by_rigidity(mismatches: np.ndarray, core: np.ndarray) -> np.ndarray:
    """Log odds. All of a rigid thing in front shows in both neighbours, which tells its tyre from a shoe beside it."""
    fit = (1 - mismatches.max(axis=0) / TUNING.rigid_mismatch).clip(-1, 1)
    return TUNING.rigid_odds * max(np.median(fit[core]), 0) * fit


def _solid(shape: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """With its holes filled, unless the subject shows through them."""
    outside = np.pad(subject[1:-1, 1:-1], 1, constant_values=True)
    return ~joined(~shape, outside)


def _lowest_row(flags: np.ndarray) -> int:
    _, top, _, height = cv2.boundingRect(flags.view(np.uint8))
    return top + height - 1


def bystanders(inputs: Subjects, subject: str, at: ViewFrame, setting: Setting, pace: np.ndarray) -> Bystanders:
    """`pace` is the subject's own, in pixels a frame over the ground."""
    background = setting.background
    own = setting.own
    box = background.box
    found = Bystanders(*np.zeros((3, *box.shape), bool))
    effect = _like_own_effects(setting)
    changed = background.seen & (background.change > TUNING.change) & (background.difference > TUNING.least_difference)
    distance = distance_to(setting.outline | setting.shadow.flags | setting.reflection.flags) / setting.size
    loose = opened(closed(changed & ~dilated(own, 2) & ~effect, TUNING.thinnest), TUNING.thinnest)
    count, pieces = cv2.connectedComponents(loose.view(np.uint8))
    far_areas = np.bincount(pieces[loose & (distance > TUNING.own_reach)], minlength=count)
    near_areas = np.bincount(pieces[loose & (distance < TUNING.nearby)], minlength=count)
    labels = np.flatnonzero((far_areas > TUNING.least_area * setting.outline.sum()) & (near_areas > 0))
    if not len(labels):
        return found

    motions = _Motions(inputs, subject, at, box, round(setting.size))
    flows = motions.flows()
    otherwise = np.minimum(motions.mismatches(pace), motions.mismatches(np.zeros(2))).min(axis=0)
    prior = np.where(changed, TUNING.changed_odds, TUNING.unchanged_odds * background.seen)
    masked = coverage(inputs.silhouette(subject, at), box) > 127  # A stand-in may well lie on the bystander.
    prior += TUNING.masked_odds * masked + TUNING.own_effect_odds * effect
    own_colours = _own_colours(setting, masked, changed)
    for label in labels:
        piece = pieces == label
        core = piece & (distance > TUNING.own_reach)
        velocities = [np.median(flow[core], axis=0) for flow in flows]
        tried = [(velocity, motions.mismatches(velocity)) for velocity in velocities]
        velocity, mismatches = min(tried, key=lambda pair: pair[1].min(axis=0)[core].mean())
        if min(np.hypot(*velocity), np.hypot(*velocity - pace)) < TUNING.least_speed:
            continue
        gain = (otherwise - mismatches.min(axis=0)) / TUNING.match_noise
        if gain[core].mean() < TUNING.least_gain:
            continue
        colour, plate_colour = colour_odds(
            np.array([background.picture, background.plate]), background.picture[core], own_colours
        )
        odds = gain.clip(-TUNING.sure_odds, TUNING.sure_odds) + prior + TUNING.sure_odds * core
        odds += colour.clip(-TUNING.colour_odds, TUNING.colour_odds) + _by_rigidity(mismatches, core)
        in_doubt = (distance < TUNING.nearby) & (distance_to(piece) < TUNING.nearby * setting.size)
        x, y, width, height = cv2.boundingRect(in_doubt.view(np.uint8))
        near = np.s_[y : y + height, x : x + width]
        shape = piece.copy()
        shape[near] = graph_cut(odds[near], background.picture[near])
        shape = _solid(joined(shape, core), masked)
        found.ghosts[(plate_colour > TUNING.colour_odds) & (colour < 0)] = True
        # What touches another mask is that one's to keep or to remove. The shade between them may be either's.
        is_unmasked = not (shape & setting.others).any()
        found.all[shape & (is_unmasked | (background.shade < TUNING.shared_shade))] = True
        if is_unmasked and _lowest_row(shape) >= _lowest_row(setting.outline) - TUNING.level * setting.size:
            found.in_front[shape] = True
    return found
