"""Following a surface away from a key, frame by frame.

Each frame is matched to the key's own picture, so errors do not add up. Only where that no longer serves does a
later picture stand in for it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import transform
from twinplate.core.motion.poses import TERM_COUNTS, MotionModel
from twinplate.core.surfaces.quads import PlaneSize, area_of, corners_of, is_convex, pinned, rectangle, turns
from twinplate.core.surfaces.tracking import searching
from twinplate.core.surfaces.tracking.alignment import Alignment, aligned, corner_information
from twinplate.core.surfaces.tracking.references import GreyPyramid, SurfaceReference

Points = tuple[tuple[float, float], ...]


class Following(NamedTuple):
    """Agreements are shares of the texture in view."""

    ample: float = 0.45
    """With this agreement, no other place is tried, and the frame may later stand in for the key."""
    doubtful: float = 0.25
    """With less, the stand-in is asked too."""
    enough: float = 0.14
    """A passer-by may hide the rest. A wrong place has less."""
    convincing: float = 0.45
    """What is asked of a find far from the guess."""
    brief_loss: int = 2
    """Frames. After more, the guess means little."""
    renewal: float = 0.75
    """A stand-in that agrees less is replaced by the latest picture."""
    memory: float = 0.6
    """The share of its old value that a pixel's support keeps from frame to frame."""
    least_support: float = 0.05
    """So that what was hidden can come back."""
    vaguest: float = 0.05
    """Hold is lost when the place is uncertain by this share of the shape's size."""
    wildest_zoom: float = 2
    """In length, between two frames."""
    farthest_guess: int = 12
    """Frames for which a lost surface is expected to keep its pace."""
    feature_interval: int = 4
    """A lost surface is sought by its features in one of so many frames, since that is slow."""


TUNING = Following()


class TrackedRegion(Struct, frozen=True):
    """What is followed."""

    size: PlaneSize
    outline: Points
    """On the plane."""
    model: MotionModel = "perspective"


class Fix(Struct, frozen=True, eq=False):
    """Where a surface was found in one frame."""

    frame: int
    corners: np.ndarray
    """(4, 2)."""
    information: np.ndarray
    """Their (8, 8) inverse covariance."""


class Hold(Struct, frozen=True, eq=False):
    """All that is carried from one frame to the next."""

    fixes: tuple[Fix, ...]
    """The last two."""
    support: np.ndarray
    """From 0 to 1 over the key's reference: what has been moving with the surface."""
    stand_in: Fix | None = None
    """The frame to go by when the key no longer serves."""

    @classmethod
    def at_key(cls, frame: int, corners: np.ndarray) -> Hold:
        return cls((Fix(frame, corners, np.zeros((8, 8))),), np.ones((1, 1), np.float32))


def _guess(fixes: tuple[Fix, ...], frame: int) -> np.ndarray:
    """The corners, if the last step's shift goes on. For one frame, so do its turn, zoom and shear."""
    before, last = fixes[0], fixes[-1]
    if before is last:
        return last.corners
    steps = min(abs(frame - last.frame), TUNING.farthest_guess) / abs(last.frame - before.frame)
    if steps != 1:
        return last.corners + steps * (last.corners - before.corners).mean(axis=0)
    centre = before.corners.mean(axis=0)
    affine, *_ = np.linalg.lstsq(np.column_stack([before.corners - centre, np.ones(4)]), last.corners)
    onward = np.column_stack([last.corners - centre, np.ones(4)]) @ affine
    return onward if is_convex(onward) else last.corners


class Follower:
    """Follows a target from its corners in one frame. `picture` gives any frame as (height, width) uint8."""

    def __init__(
        self, picture: Callable[[int], Masked], target: TrackedRegion, frame: int, corners: np.ndarray
    ) -> None:
        self._picture = picture
        self._target = target
        self._terms = TERM_COUNTS[target.model]
        self._key = self._reference(frame, corners)
        self._stand_in: tuple[int, SurfaceReference | None] = frame, self._key

    def _reference(self, frame: int, corners: np.ndarray) -> SurfaceReference | None:
        pose = pinned(self._target.size, corners)
        return SurfaceReference.of(GreyPyramid(self._picture(frame)), pose, np.array(self._target.outline))

    def _fix(self, reference: SurfaceReference, found: Alignment | None, frame: int, least: float) -> Fix | None:
        """None unless the alignment agrees this much, is a view of the same side, and pins the shape down."""
        if not found or found.agreement < least:
            return None
        size = self._target.size
        corners = corners_of(found.pose, size)
        if not (turns(corners) * turns(corners_of(reference.pose, size)) > 0).all():
            return None
        information = corner_information(reference, found, rectangle(size))
        shifts = np.tile(np.eye(2), 4)
        firmest = np.linalg.eigvalsh(shifts @ information @ shifts.T)[-1]
        area = area_of(transform(found.pose, reference.outline))
        return Fix(frame, corners, information) if firmest * TUNING.vaguest**2 * area > 1 else None

    def in_other_eye(self, picture: Masked, frame: int) -> Fix | None:
        """Where the key is in the other eye's picture. A plane needs no more than an affine map for that."""
        if not self._key:
            return None
        sight = GreyPyramid(picture)
        starts = searching.starts_in_other_eye(self._key, sight)
        found = searching.best_of(self._key, sight, starts, TERM_COUNTS["affine"])
        found = found and aligned(self._key, sight, found, TERM_COUNTS["perspective"], levels=range(1))
        return self._fix(self._key, found, frame, TUNING.enough)

    def _sought(
        self, reference: SurfaceReference, sight: GreyPyramid, guess: np.ndarray, support: np.ndarray | None = None
    ) -> Alignment | None:
        found = searching.best_of(
            reference, sight, searching.starts_near(reference, sight, guess), self._terms, support
        )
        if found and found.agreement >= TUNING.ample:
            return found
        starts = searching.starts_farther(reference, sight, guess, may_zoom=self._target.model != "translation")
        other = searching.best_of(reference, sight, starts, self._terms, support)
        return other if other and other.agreement >= TUNING.convincing else found

    def _by_stand_in(
        self, stand_in: Fix | None, sight: GreyPyramid, guess: np.ndarray, frame: int
    ) -> tuple[Fix | None, bool]:
        """The fix, and whether the stand-in is still much like the picture."""
        if not stand_in:
            return None, False
        if self._stand_in[0] != stand_in.frame:
            self._stand_in = stand_in.frame, self._reference(stand_in.frame, stand_in.corners)
        _, reference = self._stand_in
        found = self._sought(reference, sight, guess) if reference else None
        if not (reference and found):
            return None, False
        return self._fix(reference, found, frame, TUNING.convincing), found.agreement >= TUNING.renewal

    def step(self, hold: Hold, frame: int) -> tuple[Fix | None, Hold]:
        """Find the surface in the next frame. None if hold is lost there."""
        last = hold.fixes[-1]
        missed = abs(frame - last.frame) - 1
        tries_features = missed % TUNING.feature_interval == 0
        if not (key := self._key) or (missed > TUNING.farthest_guess and not tries_features):
            return None, hold
        sight = GreyPyramid(self._picture(frame))
        guess = pinned(self._target.size, _guess(hold.fixes, frame))
        least = TUNING.convincing if missed > TUNING.brief_loss else TUNING.enough
        found = self._sought(key, sight, guess, hold.support)
        chained, is_fresh = None, False
        if not found or found.agreement < TUNING.doubtful:
            chained, is_fresh = self._by_stand_in(hold.stand_in, sight, guess, frame)
        if chained:  # It may have followed a passer-by, so the key has the last word if it has any.
            start = pinned(self._target.size, chained.corners)
            again = searching.best_of(key, sight, [start], self._terms, hold.support)
            found = max(filter(None, (found, again)), key=lambda one: one.agreement, default=None)
        fix = self._fix(key, found, frame, least)
        if not fix and chained and _could_follow(last, chained):
            return chained, Hold((last, chained), hold.support, hold.stand_in if is_fresh else chained)
        if not (fix and _could_follow(last, fix)):
            starts = searching.starts_anywhere(key, sight) if tries_features else ()
            found = searching.best_of(key, sight, starts, self._terms)
            fix = self._fix(key, found, frame, TUNING.convincing)
        if not (fix and found and found.agreeing is not None):
            return None, hold
        support = TUNING.memory * key.levels[0].resized(hold.support) + (1 - TUNING.memory) * found.agreeing
        stand_in = fix if found.agreement >= TUNING.ample else hold.stand_in
        return fix, Hold((last, fix), support.clip(TUNING.least_support), stand_in)


def _could_follow(last: Fix, fix: Fix) -> bool:
    return TUNING.wildest_zoom**-2 < area_of(fix.corners) / area_of(last.corners) < TUNING.wildest_zoom**2
