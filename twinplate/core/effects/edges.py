"""What a mask has missed of its object: blur, hair, a limb, or all of it for a frame."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.effects.colours import colour_odds
from twinplate.core.effects.setting import Setting
from twinplate.core.geometry import dilated
from twinplate.core.morphology import closed, distance_to, joined, opened


class EdgeSearch(NamedTuple):
    ground: tuple[float, float] = (0.15, 0.6)
    """In the subject's sizes: the band around it that gives the colours of what it is not."""
    colour_odds: float = 2
    """The most log odds that a colour gives, either way."""
    even_change: float = 3
    """In multiples of chance: a pixel that has changed so much is as likely the subject's as not."""
    full_difference: float = 16
    """In levels. A smaller change counts for less, however certain it is."""
    change_odds: tuple[float, float] = (-3, 1.5)
    """The least and the most that a change gives."""
    change_weight: float = 1.5
    """Against that of colour."""
    guessed_weight: float = 0.8
    """Of a change from a plate that no frame showed."""
    prior_odds: float = -1
    """At the mask's edge."""
    reach: float = 0.18
    """In the subject's sizes: the odds fall by one over this distance."""
    faint_difference: float = 40
    """In levels. A thin limb that moves is smeared to less than this, and has the colours of what is behind it."""
    smear_reach: float = 0.15
    """In the subject's sizes: how far from the mask such a change is taken in, if it is certain."""
    rim: int = 2
    """Pixels on either side of the mask's edge, whose colours are mixed."""
    small_piece: float = 0.02
    """As a share of the subject's area: a hand or a shoe, which may have any colour."""
    deep_piece: float = 0.09
    """In the subject's sizes. What reaches no farther from the mask is its blurred edge, whatever its area."""
    same_colour: float = 24
    """In levels. A larger piece must have the colour of the subject's pixels beside it, within this."""
    continuing: float = 0.35
    """Along this share of the line where they meet. Otherwise it is someone else, who passes behind."""
    own_colours: float = 1.5
    """Unless its colours give such log odds."""
    doubt: int = 1
    """Pixels that are added round what the mask missed."""
    shutter: float = 0.3
    """The share of a frame's travel over which the subject is smeared, beyond what the fringe takes."""
    fringe: float = 2
    """Pixels that are added all round, for blur too faint to be told from noise."""


TUNING = EdgeSearch()


def _foreign_pieces(setting: Setting, limbs: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Those that meet the mask at an edge of the picture. A mask that has cut a limb off ends within one colour."""
    picture = setting.background.picture
    inner = ~dilated(~setting.own, TUNING.rim)
    foreign = np.zeros_like(limbs)
    if not inner.any():
        return foreign
    outer = limbs & ~dilated(setting.own, TUNING.rim)
    count, pieces = cv2.connectedComponents(dilated(outer, 1).view(np.uint8))
    large = np.flatnonzero(np.bincount(pieces[outer], minlength=count) > TUNING.small_piece * setting.own.sum())
    if not len(large):
        return foreign
    depth, nearest = cv2.distanceTransformWithLabels(
        (~inner).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    inner_colours = picture[inner].astype(np.int16)
    for label in large:
        piece = outer & (pieces == label)
        seam = piece & (depth < depth[piece].min() + TUNING.rim)
        steps = np.abs(picture[seam] - inner_colours[nearest[seam] - 1]).max(axis=1)
        is_deep = depth[piece].max() > TUNING.rim + TUNING.deep_piece * setting.size
        continues = (steps < TUNING.same_colour).mean() >= TUNING.continuing
        if is_deep and not continues and np.median(colour[piece]) < TUNING.own_colours:
            foreign |= piece
    return foreign


def _swept(flags: np.ndarray, path: np.ndarray) -> np.ndarray:
    """All that they cover on a straight path that has their own place in its middle."""
    end = np.trunc(path / 2).astype(int)
    middle = np.abs(end)
    line = cv2.line(np.zeros(2 * middle[::-1] + 1, np.uint8), (middle - end).tolist(), (middle + end).tolist(), 1)
    return cv2.dilate(flags.view(np.uint8), line) > 0


def whole_subject(
    setting: Setting, travel: np.ndarray, along: np.ndarray, foreign: np.ndarray, strength: float
) -> np.ndarray:
    """The subject's flags, with all that joins them and looks like it or moves `along` with it.

    `travel` is its own, in pixels a frame over the picture. What is `foreign` is someone else's.
    """
    background = setting.background
    distance = distance_to(setting.own) / setting.size
    nearest, farthest = TUNING.ground
    picture = background.picture
    colour = colour_odds(picture, picture[setting.own], picture[(distance > nearest) & (distance < farthest)])
    colour = colour.clip(-TUNING.colour_odds, TUNING.colour_odds)
    change = background.change * np.minimum(background.difference / np.float32(TUNING.full_difference), 1)
    change = np.log(change / TUNING.even_change + 1e-2).clip(*TUNING.change_odds)
    change[~background.seen] *= TUNING.guessed_weight
    odds = cv2.blur(TUNING.change_weight * change + colour, (3, 3))
    odds += TUNING.prior_odds - distance / (TUNING.reach * strength)
    faint = (background.difference < TUNING.faint_difference) & (background.change > TUNING.even_change)
    smeared = opened(faint & background.seen & (distance < TUNING.smear_reach * strength), 1)
    sure = smeared | along
    limbs = joined(((odds > 0) | sure) & ~foreign & ~setting.shadow.flags, dilated(setting.own, 1), gap=2)
    limbs = joined(limbs & ~_foreign_pieces(setting, limbs & ~sure, colour), dilated(setting.own, 1), gap=2)
    # Where the mask fell short, the outline that was found is less sure than one that was given.
    missed = dilated(limbs & ~dilated(setting.own, TUNING.rim), TUNING.doubt)
    blurred = _swept(setting.own | limbs, TUNING.shutter * travel)
    whole = closed(dilated(blurred | missed, round(TUNING.fringe * strength)), 2)
    return whole & (~foreign | setting.own)
