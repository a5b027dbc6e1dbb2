"""Registering the frames of the sliding window to the one that is being filled."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.pixels.highlights import Highlights
from twinplate.core.fill.pixels.membrane import smoothed_over
from twinplate.core.fill.planar import energy, registration
from twinplate.core.fill.plates import Plates
from twinplate.core.fill.sources import Cutout, cutout, is_source, perceptual, source, visible
from twinplate.core.geometry import Box, coverage, dilated, reframe, scaling, transform, translation, values_at
from twinplate.core.jobs.stages import stage
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import luma, to_float
from twinplate.core.motion.features import Features, detect, matches
from twinplate.core.motion.masked_flow import masked_flow
from twinplate.core.motion.small_pictures import reduction_of, small_rgb

_FAR = -9, 1e5
"""Wild positions are clipped to this, which is still outside any frame."""


class SlidingWindow(NamedTuple):
    radius: int = 10
    """M: the window holds so many frames on each side."""
    dense_frames: int = 14
    """So many of the best-aligned frames are then aligned by dense flow too, as the paper suggests (IV-E)."""
    age_cost: float = 1.0
    """E0 cannot see what moves inside the hole, so it also grows with the log of a source's distance in time."""
    feature_clearance: int = 4
    """Pixels from a hole within which features would describe its edge."""
    error_spacing: int = 4
    """E0 is a mean, which one pixel in so many each way gives well enough."""
    tap_clearance: int = 2
    """Pixels from a hole within which cubic resampling would read it."""


TUNING = SlidingWindow()


class _Described(Struct, frozen=True, eq=False):
    """What registration needs of one picture, at the size at which it is tracked."""

    rgb: np.ndarray
    known: np.ndarray
    regions: np.ndarray
    features: Features

    @property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @property
    def soft_grey(self) -> np.ndarray:
        """float32, and NaN where it is hidden."""
        return np.where(self.known, cv2.GaussianBlur(self.grey.astype(np.float32), (3, 3), 0), np.nan)


class RegionAlignment(Struct, frozen=True, eq=False):
    planes: dict[int, np.ndarray]
    """For each region of the source that could be registered, the map from the target's pixels to the source's."""
    error: float
    """E0."""


class Aligned(NamedTuple):
    """A source, over a box of the target."""

    at: ViewFrame
    values: np.ndarray
    known: np.ndarray
    real: np.ndarray
    """Where it is footage, and not something that an earlier frame made up."""
    error: float


@stage
def _described(plates: Plates, at: ViewFrame) -> _Described:
    frame = plates.extent.box
    rgb = small_rgb(plates.picture(at)[:], plates.tone)
    covered = (coverage(plates.hidden(at), frame) > 0).astype(np.float32)
    hole = cv2.resize(covered, rgb.shape[1::-1], interpolation=cv2.INTER_AREA) > 0
    hole = dilated(hole, reduction_of(frame) - 1)
    rgb = smoothed_over(rgb, hole)
    found = detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), ~dilated(hole, TUNING.feature_clearance))
    return _Described(rgb, ~hole, registration.regions(rgb), found)


def _alignment_error(target: _Described, other: _Described, planes: dict[int, np.ndarray]) -> float:
    some = np.s_[:: TUNING.error_spacing, :: TUNING.error_spacing]
    grid = Box.of(target.known.shape[::-1]).grid()[some]
    aligned = np.zeros((*grid.shape[:2], 3), np.uint8)
    known = np.zeros(grid.shape[:2], bool)
    for region, plane in planes.items():
        places = cv2.perspectiveTransform(grid, plane).clip(-9, 1e4)
        own = (values_at(other.regions, places) == region) & values_at(np.pad(other.known, 1), places + 1)
        aligned[own] = cv2.remap(other.rgb, places, None, cv2.INTER_LINEAR)[own]
        known[own] = True
    return energy.alignment_error(to_float(target.rgb[some]), to_float(aligned), known & target.known[some])


@stage
def alignment(plates: Plates, at: ViewFrame, other_at: ViewFrame) -> RegionAlignment:
    target = _described(plates, at)
    other = _described(plates, other_at)
    planes = registration.region_planes(other.regions, *matches(other.features, target.features))
    if not (planes := registration.polished(planes, other.regions, other.soft_grey, target.soft_grey)):
        rigid = registration.rigid_plane(other.grey, target.grey, other.known)
        planes = dict.fromkeys(range(other.regions.max() + 1), rigid)
    planes = {region: np.linalg.pinv(plane) for region, plane in planes.items()}
    error = _alignment_error(target, other, planes) + TUNING.age_cost * np.log1p(abs(other_at.frame - at.frame))
    enlarge = scaling(reduction_of(plates.extent.box))
    full_size = {region: enlarge @ plane @ np.linalg.inv(enlarge) for region, plane in planes.items()}
    return RegionAlignment(full_size, float(error))


def sliding_window(plates: Plates, at: ViewFrame) -> list[ViewFrame]:
    """The pictures of both eyes that this one may be filled from."""
    shot = plates.extent
    frames = range(at.frame - TUNING.radius, at.frame + TUNING.radius + 1)
    near = [ViewFrame(view, frame) for view in shot.views for frame in frames]
    return [other for other in near if other != at and shot.has(other) and is_source(plates, other)]


def _aligned(
    plates: Plates, grid: np.ndarray, at: ViewFrame, how: RegionAlignment, patch: Patch | None
) -> Aligned | None:
    """A source at these places of the target. Regions that overlap are averaged, and what none covers is unknown."""
    frame = plates.extent.box
    regions = _described(plates, at).regions
    shape = grid.shape[:2]
    total = np.float32(0)
    count = np.zeros(shape, np.float32)
    real = np.zeros(shape, bool)
    for region, plane in how.planes.items():
        corners = transform(plane, Box.around(grid.reshape(-1, 2)).corners)
        box = Box.around(corners.clip(*_FAR)).grown(TUNING.tap_clearance + 1) & frame
        if box.empty:
            continue
        values, known = cutout(source(plates, at), box, patch)
        places = cv2.perspectiveTransform(grid, translation(-box.x0, -box.y0) @ plane).clip(*_FAR)
        small_places = (places + box.origin + 0.5) / reduction_of(frame) - 0.5
        usable = values_at(np.pad(~dilated(~known, TUNING.tap_clearance), 1), places + 1)
        usable &= values_at(regions, small_places) == region
        made_up = values_at(reframe(patch.invented, patch.box, box), places) if patch else np.False_
        real |= usable & ~made_up
        highlights = Highlights.among([values], plates.tone)
        warped = cv2.remap(highlights.tamed(values), places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        total = total + highlights.restored(warped.reshape(*shape, -1)) * usable[..., None]
        count = count + usable
    if not count.any():
        return None
    return Aligned(at, total / np.maximum(count, 1)[..., None], count > 0, real, how.error)


def aligned_stack(
    plates: Plates, at: ViewFrame, box: Box, hole: np.ndarray, finished: dict[ViewFrame, Patch | None]
) -> list[Aligned]:
    """The window's frames that have something for a hole in a box, the best aligned first."""

    def grey(picture: Cutout | Aligned) -> np.ndarray:
        return np.where(picture.known, 255 * luma(perceptual(plates, picture.values)), np.nan)

    stack = list[Aligned]()
    wanted = grey(cutout(visible(plates, at), box))
    for other in sorted(sliding_window(plates, at), key=lambda other: alignment(plates, at, other).error):
        how = alignment(plates, at, other)
        one = _aligned(plates, box.grid(), other, how, finished.get(other))
        if one and one.known[hole].any() and len(stack) < TUNING.dense_frames:
            one = _aligned(plates, box.grid() + masked_flow(wanted, grey(one)), other, how, finished.get(other))
        if one and one.known[hole].any():
            stack.append(one)
    return stack
