"""Finding an object as a whole, where it has moved too far for a flow."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.geometry import Box, Size
from twinplate.core.roto.crops import Crop, Plate


class Search(NamedTuple):
    """A misfit is the mean squared difference of colours, over both sides' variances: 1 if they are unrelated."""

    side: int = 28
    """Pixels on the side of the square whose area the object's box is reduced to. So small, limbs hardly matter."""
    reach: float = 1.2
    """Of that side: how far from where it was expected the object is looked for."""
    zooms: tuple[float, ...] = (1, 0.84, 1.19, 0.7, 1.42)
    """By which it may have grown. A flow takes up what lies between them."""
    grain: float = 100
    """Squared 8-bit levels added to that variance, so that a plain object can be matched."""
    least_in_frame: float = 0.3
    """With less than this share of it in the frame, anything would match."""
    beyond_frame: float = 0.5
    """The misfit of the part that lies beyond the frame."""
    expected_reach: int = 3
    """Pixels of the reduced picture. A flow finds an object that is so near to where it was expected."""
    gain: float = 0.65
    """Another place or size must cut the misfit to this share, or the object would jump to its like."""
    swerve: float = 0.3
    """Of that side. An object seldom lands farther than this, plus its speed, from where it was expected."""
    swerving_misfit: float = 0.35
    """Added to the misfit of what lies well beyond that, which is then either a jolt of the camera or someone else."""
    good: float = 0.2
    """Where it was expected, a misfit below this needs no search."""
    worst: float = 0.55
    """A best misfit above this is chance."""
    unmistakable: float = 0.2
    """An object that was lost must fit better than this."""
    unmistakable_grain: float = 10
    """With little allowance for being plain, since one black coat is like another."""


TUNING = Search()


class Template(NamedTuple):
    """An object's box, at any size: 8-bit RGB, and its boolean shape."""

    rgb: np.ndarray
    shape: np.ndarray

    @classmethod
    def of(cls, rgb: np.ndarray, shape: np.ndarray) -> Template:
        """From a larger picture. The shape must not be empty."""
        x, y, width, height = cv2.boundingRect(shape.view(np.uint8))
        box = Box.of((width, height), x, y)
        return cls(rgb[box.slices], shape[box.slices])


class ZoomTrial(NamedTuple):
    """Of a look at one zoom."""

    misfits: np.ndarray
    """For each place of its first corner."""
    searched: Crop
    size: Size
    """The look's, in that crop."""


def _misfits(
    picture: np.ndarray, in_frame: np.ndarray, look: np.ndarray, shape: np.ndarray, grain: float
) -> np.ndarray:
    """For each place of a `look` within a larger picture. All are float32, and the picture is 0 beyond the frame."""

    def sums(field: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return cv2.matchTemplate(field, weights, cv2.TM_CCORR)

    area = sums(in_frame, shape) + 1e-3
    shown = area / (shape.sum() + 1e-3)
    own_power = sums(in_frame, shape * (look**2).sum(axis=2)) / area
    power = sums((picture**2).sum(axis=2), shape) / area
    error = own_power + power - 2 * sums(picture, shape[..., None] * look) / area
    own_means = [sums(in_frame, shape * channel) / area for channel in cv2.split(look)]
    means = [sums(channel, shape) / area for channel in cv2.split(picture)]
    variances = own_power + power - sum(mean**2 for mean in own_means + means)
    misfits = shown * error / (variances.clip(0) + grain) + TUNING.beyond_frame * (1 - shown)
    return np.where(shown > TUNING.least_in_frame, misfits, np.inf)


def _misfits_by_zoom(look: Template, plate: Plate, expected: Box, grain: float = TUNING.grain) -> Iterator[ZoomTrial]:
    size = np.prod(expected.size) ** 0.5
    scale = max(size / TUNING.side, 1)
    searched = Crop.reduced(expected.grown(round(TUNING.reach * size)), scale)
    in_frame = searched.inside(plate.box).astype(np.float32)
    picture = plate.padded(searched) * in_frame[..., None]
    for zoom in TUNING.zooms:
        zoomed = Crop.reduced(expected, scale / zoom).size
        rgb, shape = (cv2.resize(field.astype(np.float32), zoomed, interpolation=cv2.INTER_AREA) for field in look)
        if np.less_equal(zoomed, searched.size).all():
            yield ZoomTrial(_misfits(picture, in_frame, rgb, shape**2, grain), searched, zoomed)


def _best(trials: Iterable[ZoomTrial], to_beat: float) -> Box | None:
    best = None
    for misfits, searched, size in trials:
        least, _, place, _ = cv2.minMaxLoc(misfits)
        if least < to_beat:
            to_beat = least
            best = searched.in_frame(Box.of(size, *place))
    return best


def _with_swerving(trial: ZoomTrial, expected: Box, speed: float) -> ZoomTrial:
    misfits, searched, size = trial
    rows, columns = np.indices(misfits.shape, np.float32)
    pixels_off = searched.scale * np.hypot(rows - rows.mean(), columns - columns.mean())
    likely = TUNING.swerve * np.prod(expected.size) ** 0.5 + speed
    return ZoomTrial(misfits + TUNING.swerving_misfit * np.tanh(pixels_off / np.float32(likely)) ** 2, searched, size)


def leapt_to(look: Template, plate: Plate, expected: Box, speed: float) -> Box | None:
    """Where an object that was seen a frame ago is now, if that is plainly not where it was expected.

    Its `speed` is in pixels a frame, and infinite if it is not known.
    """
    trials = (_with_swerving(trial, expected, speed) for trial in _misfits_by_zoom(look, plate, expected))
    unzoomed = next(trials)
    misfits = unzoomed.misfits
    row, column = np.array(misfits.shape) // 2
    nearby = Box.of((1, 1), column, row).grown(TUNING.expected_reach) & Box.of(misfits.shape[::-1])
    as_expected = misfits[nearby.slices].min()
    if as_expected < TUNING.good:
        return None
    return _best([unzoomed, *trials], min(TUNING.worst, TUNING.gain * as_expected))


def recognised(look: Template, plate: Plate, expected: Box) -> Box | None:
    """Where an object that has been lost is, if there is no mistaking it."""
    return _best(_misfits_by_zoom(look, plate, expected, TUNING.unmistakable_grain), TUNING.unmistakable)
