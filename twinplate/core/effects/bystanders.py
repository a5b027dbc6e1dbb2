"""Other things that move near a subject. They are none of its effects, and those in front of it must be held out."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.ground import grey_of, ground_maps
from twinplate.core.effects.references import softened, warped
from twinplate.core.effects.setting import Setting
from twinplate.core.effects.shapes import closed, distance_to, joined, opened
from twinplate.core.effects.subject import Subjects
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, dilated, translation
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
    changed_odds: float = 0.7
    """For a pixel that has changed, and so is either the subject's or the bystander's."""
    unchanged_odds: float = -2.5
    """For one that looks like the ground."""
    masked_odds: float = -2.0
    """For one that the subject's mask claims."""
    own_effect_odds: float = -1.5
    """For one that looks like the subject's shadow or reflection."""
    sure_odds: float = 4.0
    """For one that is plainly the bystander's."""
    darkest: float = 1.5
    """What is darker than so many times the subject's shadow is no part of that."""
    level: float = 0.03
    """In the subject's sizes. What stands on the ground no higher up the picture than this is in front."""


TUNING = BystanderSearch()


class Bystanders(NamedTuple):
    all: np.ndarray
    in_front: np.ndarray


class _Neighbour(NamedTuple):
    """The frame before or after, over the background's box, with the ground held still."""

    way: int
    grey: np.ndarray


def _neighbours(inputs: Subjects, subject: str, at: ViewFrame, box: Box) -> list[_Neighbour]:
    found = []
    for way in (1, -1):
        for other, matrix in ground_maps(inputs, subject, at, way):
            rgb = warped(inputs.picture(other), matrix @ translation(*box.origin), box)
            found.append(_Neighbour(way, grey_of(softened(rgb))))
            break
    return found


def _mismatch(grey: np.ndarray, neighbours: list[_Neighbour], velocity: np.ndarray) -> np.ndarray:
    """How badly a motion explains each pixel, in whichever neighbour shows it better."""
    errors = []
    for way, other in neighbours:
        shift = translation(*-way * velocity)[:2]
        shifted = cv2.warpAffine(other, shift, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        errors.append(cv2.blur(cv2.absdiff(grey, shifted), (5, 5)))
    return np.minimum.reduce(errors).astype(np.float32)


def _like_own_effects(setting: Setting) -> np.ndarray:
    """What looks like the subject's shadow or reflection, near where those should fall."""
    background = setting.background
    darkening = background.darkening
    darkest = TUNING.darkest * setting.shadow.strength + 0.1
    like_shadow = (darkening > 0) & (2 * background.shade > darkening) & (darkening < darkest)
    near_shadow = distance_to(setting.shadow.flags) < TUNING.own_reach * setting.size
    return (like_shadow & near_shadow) | dilated(setting.reflection.flags, 3)


def _lowest_row(flags: np.ndarray) -> int:
    _, top, _, height = cv2.boundingRect(flags.view(np.uint8))
    return top + height - 1


def bystanders(inputs: Subjects, subject: str, at: ViewFrame, setting: Setting, pace: np.ndarray) -> Bystanders:
    """`pace` is the subject's own, in pixels a frame over the ground."""
    background = setting.background
    own = setting.own
    box = background.box
    found = Bystanders(np.zeros(box.shape, bool), np.zeros(box.shape, bool))
    effect = _like_own_effects(setting)
    changed = background.seen & (background.change > TUNING.change) & (background.difference > TUNING.least_difference)
    distance = distance_to(setting.outline | setting.shadow.flags | setting.reflection.flags) / setting.size
    loose = opened(closed(changed & ~dilated(own, 2) & ~effect, TUNING.thinnest), TUNING.thinnest)
    count, pieces = cv2.connectedComponents(loose.view(np.uint8))
    far_areas = np.bincount(pieces[loose & (distance > TUNING.own_reach)], minlength=count)
    near_areas = np.bincount(pieces[loose & (distance < TUNING.nearby)], minlength=count)
    labels = np.flatnonzero((far_areas > TUNING.least_area * setting.outline.sum()) & (near_areas > 0))
    if not len(labels) or not (neighbours := _neighbours(inputs, subject, at, box)):
        return found

    grey = grey_of(background.picture)
    way, other = neighbours[0]
    flow = way * dense_flow(grey, other)
    otherwise = np.minimum(_mismatch(grey, neighbours, pace), _mismatch(grey, neighbours, np.zeros(2)))
    prior = np.where(changed, TUNING.changed_odds, TUNING.unchanged_odds * background.seen)
    prior += TUNING.masked_odds * own + TUNING.own_effect_odds * effect
    for label in labels:
        piece = pieces == label
        core = piece & (distance > TUNING.own_reach)
        velocity = np.median(flow[core], axis=0)
        if min(np.hypot(*velocity), np.hypot(*velocity - pace)) < TUNING.least_speed:
            continue
        gain = (otherwise - _mismatch(grey, neighbours, velocity)) / TUNING.match_noise
        if gain[core].mean() < 0:
            continue
        odds = gain.clip(-TUNING.sure_odds, TUNING.sure_odds) + prior + TUNING.sure_odds * core
        in_doubt = (distance < TUNING.nearby) & (distance_to(piece) < TUNING.nearby * setting.size)
        x, y, width, height = cv2.boundingRect(in_doubt.view(np.uint8))
        near = np.s_[y : y + height, x : x + width]
        shape = piece.copy()
        shape[near] = graph_cut(odds[near], background.picture[near])
        shape = joined(shape, core)
        found.all[shape] = True
        # What touches another mask is that one's to keep or to remove.
        is_unmasked = not (shape & setting.others).any()
        if is_unmasked and _lowest_row(shape) >= _lowest_row(setting.outline) - TUNING.level * setting.size:
            found.in_front[shape] = True
    return found
