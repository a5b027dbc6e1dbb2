"""Finding the object that an artist pointed at, with no model: by its colours, its motion and its depth."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, Matte, dilated, signed_distance
from twinplate.core.roto import appearance
from twinplate.core.roto.backdrop import Subject
from twinplate.core.roto.crops import Belief, Crop, Plate
from twinplate.core.roto.cues import graph_cut, pieces_of
from twinplate.core.roto.seeding import dots
from twinplate.core.roto.standing_out import Signs, Surroundings, signs
from twinplate.core.roto.strokes import Prompt

OBEYED = 100
"""Log odds that nothing outweighs: of a click, and against what lies outside the box."""


class Weight(NamedTuple):
    """Of a cue, where it speaks for the object and where it speaks against."""

    in_favour: float
    against: float

    def of(self, odds: np.ndarray) -> np.ndarray:
        return odds * np.where(odds > 0, np.float32(self.in_favour), np.float32(self.against))


class ObjectFinding(NamedTuple):
    """Weights and costs are in log odds. Pixels are those of a crop, and levels are 8-bit."""

    distances: tuple[int, ...] = (1, 3, 7, 15, 31)
    """Of the frames that are compared on each side. Each is about twice as far as the last, which foretells it."""

    own_motion_weight: float = 1.6
    """Of matching better by its own motion than by the ground's."""
    own_motion_range: tuple[float, float] = (-1, 1.5)
    """Beyond these, a sharp edge would count for more than the object around it."""
    least_change_weight: float = 1.6
    """Of differing from all other frames: the surest sign."""
    usual_change_weight: float = 1.1
    """Of differing from most. That counts twice where the object has left the place in some, as it is then no wake."""
    unchanged_cost: float = 1.0
    """Of matching the frames in which the object has left that place."""
    unchanged: float = 1 / 3
    """The change at which that cost has fallen to 1 / e."""
    enclosure_weight: float = 1.0
    """Of being closed off from the ground by an edge."""
    enclosure: float = 15
    """Levels that make such an edge."""
    open_ground_cost: float = 6
    """Of being plain ground, as between the legs."""
    stillness_cost: float = 3
    """Of changing far less than the object does. That tells even where a slow object never leaves its place."""
    still: float = 0.5
    """The share of the object's median change at which that cost has fallen to 1 / e."""
    telling_change: float = 0.3
    """An object whose median change is less than this is itself at rest, and the cost fades."""
    common: float = 0.5
    """A colour is the background's if it is found outside the box at least this share as often as inside."""
    midway: float = 0.55
    """The signs say nothing at this share of the way from the background's mean to the object's."""

    colour_kinds: int = 48
    """Pixels are sorted into so many kinds by colour, and each kind is judged by where it is found."""
    motion_kinds: int = 12
    """And by motion and depth, of which a crop has few."""
    colour_weight: Weight = Weight(0.95, 0.65)
    unseen_colour_weight: Weight = Weight(1, 0)
    """More, where no frame shows what lies behind a slow object, and colour is all there is."""
    motion_weight: Weight = Weight(0.7, 0.15)
    """A limb may well move otherwise than the body does."""
    lightness_weight: float = 2
    """Against the other features of `appearance`. Within one picture, shading changes little."""
    kind_samples: int = 3000
    """Pixels that the kinds are found from."""
    kind_rounds: int = 6
    """Of k-means. The kinds need only be small, not the best."""
    rare: float = 0.03
    """Of an even share, added to each kind's, so that one that hardly occurs is no evidence."""
    surest: float = 4
    """The most that a kind can say."""
    cells: int = 12
    """Along each side of a crop. The background's kinds are counted in each, as sky is above and road below."""
    cell_blur: float = 1.5
    """In cells, so that those under the object know the background beside them."""
    background_shares: tuple[float, ...] = (0.6, 0.3, 0.3)
    """In each round, how much of what is believed to be the object is taken to be background still."""
    least_own: float = 0.2
    """The share of each kind that is left to the object all the same."""
    belief_blur: int = 5
    """Pixels over which odds are averaged between rounds."""
    belief_gain: float = 0.5
    """They are softened by this too. The weights are twice what a fit gives, or the cut would lose thin limbs."""

    rim: float = 0.1
    """Of a box's shorter side. Nobody draws a box tightly, so this much of it is likely to be background."""
    rim_cost: float = 4.7
    """At the very edge of the box."""
    centre_weight: float = 4
    """For each such side by which a pixel lies within the box."""
    first_clearance: int = 6
    """Pixels around what a first look finds, which a second does not take for the ground."""
    core: float = 0.25
    """Of that side. What lies deeper is at first believed to be the object."""
    click_radius: int = 2
    """Pixels that a click decides."""
    click_reach: float = 0.04
    """Of the frame's shorter side. So much around a click is at first believed to be the object."""
    straying: float = 0.25
    """Of that side. Each such distance from the clicks costs one log odd."""
    click_margins: tuple[float, ...] = (0.3, 0.12)
    """Of the longer side of what a click found: the boxes in which it is found again, in more detail."""
    gap: float = 0.04
    """Pieces of a shape that are so near each other are one."""
    least_piece: float = 0.1
    """A piece with less than this share of the largest one's area is something else."""


TUNING = ObjectFinding()


def _kinds(values: np.ndarray, count: int) -> np.ndarray:
    """(height, width) numbers below `count`, by k-means on (height, width, n) float32 values."""
    flat = values.reshape(-1, values.shape[-1])
    sample = flat[np.random.default_rng(0).integers(len(flat), size=TUNING.kind_samples)]
    cv2.setRNGSeed(0)
    rounds = (cv2.TERM_CRITERIA_MAX_ITER, TUNING.kind_rounds, 0)
    *_, centres = cv2.kmeans(sample, count, None, rounds, attempts=1, flags=cv2.KMEANS_PP_CENTERS)
    return ((centres**2).sum(axis=1) - 2 * flat @ centres.T).argmin(axis=1).reshape(values.shape[:-1])


def _colour_kinds(rgb: np.ndarray) -> np.ndarray:
    lab = appearance.colours(rgb) * np.array((TUNING.lightness_weight, 1, 1), np.float32)
    return _kinds(np.dstack([lab, appearance.smoothed(lab, appearance.TUNING.near_blur)]), TUNING.colour_kinds)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / (counts.sum(axis=-1, keepdims=True) + 1e-6)


def _by_kind(kinds: np.ndarray, on: np.ndarray, off: np.ndarray, background_share: float) -> np.ndarray:
    """The log odds of each pixel's kind, from weights that say where the object and its background are."""
    count = kinds.max() + 1
    cells = TUNING.cells
    rows, columns = (np.arange(side) * cells // side for side in kinds.shape)
    in_cell = (rows[:, None] * cells + columns) * count + kinds
    counts = np.bincount(in_cell.ravel(), off.ravel(), cells**2 * count).reshape(cells, cells, count)
    nearby = _shares(cv2.GaussianBlur(counts, (0, 0), TUNING.cell_blur).reshape(counts.shape))
    anywhere = _shares(counts.sum(axis=(0, 1)))
    believed = _shares(np.bincount(kinds.ravel(), on.ravel(), count))
    own = _shares(np.maximum(believed - background_share * anywhere, TUNING.least_own * believed))
    rare = TUNING.rare / count
    odds = np.log((own + rare) / ((nearby + anywhere) / 2 + rare))
    return odds.clip(-TUNING.surest, TUNING.surest).astype(np.float32).ravel()[in_cell]


def _by_signs(seen: Signs) -> np.ndarray:
    return (
        TUNING.own_motion_weight * seen.own_motion.clip(*TUNING.own_motion_range)
        + TUNING.least_change_weight * np.tanh(seen.least_change)
        + TUNING.usual_change_weight * np.tanh(seen.usual_change) * (1 + np.isfinite(seen.clear_change))
        + TUNING.enclosure_weight * np.tanh(seen.enclosure / TUNING.enclosure)
        - TUNING.unchanged_cost * np.nan_to_num(np.exp(-seen.clear_change / TUNING.unchanged))
    )


def _commonness(kinds: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """From 0 to 1: whether each pixel's kind is found where a boolean field is true about as often as elsewhere."""
    there, elsewhere = (_shares(np.bincount(kinds.ravel(), side.ravel())) for side in (outside, ~outside))
    return np.minimum(there / (TUNING.common * elsewhere + 1e-6), 1).astype(np.float32)[kinds]


def _odds(
    rgb: np.ndarray,
    seen: Signs,
    by_place: np.ndarray,
    on: np.ndarray,
    off: np.ndarray,
    stillness: np.ndarray | float = 0,
) -> np.ndarray:
    """From first weights for the object, and flags for its background. Each round's odds give the next weights."""
    by_signs = _by_signs(seen)
    colours = _colour_kinds(rgb)
    motions = [_kinds(np.dstack(seen.flows), TUNING.motion_kinds)] if seen.flows else []
    # A dark skirt on dark ground hardly changes either, so stillness counts only with the background's own colours.
    by_stillness = -TUNING.stillness_cost * stillness * _commonness(colours, off)
    for share in TUNING.background_shares:
        own, plain = ((by_signs * side).sum() / (side.sum() + 1e-6) for side in (on, off))
        by_colour = _by_kind(colours, on, off, share)
        odds = (
            by_place
            + by_stillness
            + (by_signs - float(plain + TUNING.midway * (own - plain)))
            - TUNING.open_ground_cost * seen.openness
            + TUNING.colour_weight.of(by_colour)
            + TUNING.unseen_colour_weight.of(by_colour) * np.isnan(seen.clear_change)
            + sum(TUNING.motion_weight.of(_by_kind(kinds, on, off, share)) for kinds in motions)
        )
        on = appearance.probability(TUNING.belief_gain * cv2.blur(odds, (TUNING.belief_blur, TUNING.belief_blur)))
        off = 1 - on
    return odds


def _stillness(seen: Signs, shape: np.ndarray) -> np.ndarray | float:
    """From 0 to 1: whether a pixel changes far less than most of a rough boolean shape does."""
    own = float(np.median(seen.usual_change[shape])) if shape.any() else 0
    if not own:
        return 0
    change = cv2.blur(seen.usual_change, (TUNING.belief_blur, TUNING.belief_blur))
    return min(own / TUNING.telling_change, 1) * np.exp(-((change / (TUNING.still * own)) ** 2))


def _clicks(crop: Crop, points: tuple[tuple[float, float], ...]) -> np.ndarray:
    return dilated(dots(crop, np.reshape(points, (-1, 2))), TUNING.click_radius)


def _cut(crop: Crop, rgb: np.ndarray, odds: np.ndarray, prompt: Prompt, least_piece: float) -> Belief:
    """The pieces that were clicked on, and those that are large enough."""
    on = _clicks(crop, prompt.on)
    off = _clicks(crop, prompt.off)
    odds = np.select([off, on], [np.float32(-OBEYED), np.float32(OBEYED)], odds)
    shape = graph_cut(odds, rgb)
    pieces, areas = pieces_of(shape, gap=max(TUNING.gap * shape.sum() ** 0.5, 1))
    kept = areas > least_piece * areas.max()
    kept[pieces[on & shape]] = True
    return Belief.settled(crop, kept[pieces], odds)


def _in_box(plate: Plate, box: Box, prompt: Prompt, around: Surroundings) -> Belief:
    crop = Crop.around(box, plate.box)
    rgb = plate.rgb(crop.box, crop.size)
    inside = crop.of(Matte(box, np.full(box.shape, 255, np.uint8))) > 0.5
    if inside.all():  # The frame's own edge is then all that there is of the background.
        inside = ~crop.rim
    depth = signed_distance(inside) / (min(box.size) / crop.scale)
    by_depth = TUNING.rim_cost * (depth / TUNING.rim - 1).clip(-1, 0) + TUNING.centre_weight * depth.clip(0, 0.5)
    by_place = np.where(inside, by_depth, -OBEYED)

    def look(ground: np.ndarray, shape: np.ndarray) -> np.ndarray:
        seen = signs(Subject(plate, crop, rgb, ground), around, shape)
        core = (depth / TUNING.core).clip(0, 1)
        return _odds(rgb, seen, by_place, on=core, off=~inside, stillness=_stillness(seen, shape))

    # A first look tells how the object moves, and so which frames show what lies behind it.
    rough = graph_cut(look(~inside, inside), rgb)
    odds = look(~dilated(rough, TUNING.first_clearance), rough)
    return _cut(crop, rgb, odds, prompt, TUNING.least_piece if prompt.box else 1)


def _in_frame(plate: Plate, prompt: Prompt, around: Surroundings) -> Belief:
    """What the clicks lie on, roughly."""
    crop = Crop.around(plate.box, plate.box)
    rgb = plate.rgb(crop.box, crop.size)
    distance = np.maximum(-signed_distance(_clicks(crop, prompt.on)), 0) / min(crop.size)
    near = distance < TUNING.click_reach
    seen = signs(Subject(plate, crop, rgb, ~near), around)
    odds = _odds(rgb, seen, -distance / TUNING.straying, on=near, off=~near)
    return _cut(crop, rgb, odds, prompt, least_piece=1)


def found(plate: Plate, prompt: Prompt, around: Surroundings) -> Belief | None:
    """The object that a prompt means."""
    if prompt.box:
        box = prompt.box & plate.box
        return None if box.empty else _in_box(plate, box, prompt, around)
    if not prompt.on:
        return None
    belief = _in_frame(plate, prompt, around)
    for margin in TUNING.click_margins:
        if not (bounds := belief.box):
            return None
        belief = _in_box(plate, bounds.grown(round(margin * max(bounds.size))) & plate.box, prompt, around)
    return belief
