"""Why a picture differs from a surface as it was filmed elsewhere: by its light, or by something in front.

The marking that is to go is the best witness, since it is known in both. Where it shows darker it is in shadow, and
where it does not show it is hidden.
"""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.fill.matching import blurred
from twinplate.core.geometry import dilated, gradients, square
from twinplate.core.morphology import closed, joined, opened
from twinplate.core.surfaces.pooling import local_mean, local_ratio, weighted_quantile


class Lighting(NamedTuple):
    """Lengths are in pixels, and values have white at 1."""

    black: float = 0.02
    """Added to colours before their ratio is taken, so that noise in the dark is no light."""
    reach: float = 5
    """Light is averaged over this, which leaves no trace of the marking in it."""
    shadow_reach: float = 1.5
    """The same within a hard shadow."""
    uneven: float = 0.25
    """At first, a pixel is half trusted if the logarithm of its gain is so far from the others'."""
    plain_say: float = 0.02
    """In that first measure, a pixel counts this much unless it shows the surface's pattern."""
    trial_reaches: tuple[float, ...] = (24, 8)
    """The light is found over each in turn, and then what fits it. A wide one cannot bend to a passer-by."""
    noise: float = 0.018
    """A difference that grain and compression may cause, after smoothing."""
    shine: float = 0.06
    """The same as a share of the value, since no surface is quite matt."""
    slip: float = 0.6
    """The same as a shift, for the errors of the track and the blur."""
    blur_slip: float = 0.2
    """The square of that shift grows by this share of a blur's variance, since the blur's shape is not known."""
    odd: float = 2.2
    """A difference of so many times all those needs a cause."""
    marking_say: float = 0.05
    """How much the marking counts in the light, where it is unlike what replaces it. Paint shines in its own way."""
    unlike: float = 0.12
    """The difference in colour at which it is half unlike."""
    texture: float = 0.04
    """A pattern that is plain to see, as a logarithm."""
    kept_texture: float = 0.6
    """Under a shadow, at least this share of the pattern still shows."""
    tint: tuple[float, float] = (0.08, 0.25)
    """A shadow changes hue by at most the first, plus the second share of its depth: the sky's light is blue."""
    foreign_colour: float = 0.12
    """What is this far from all colours nearby is in front, even if it never crosses the patch's edge."""
    foreign_reach: int = 4
    """What counts as nearby, for that."""
    false_shadow: int = 10
    """A shadow that gets no farther from what is in front is its edge, which happens to lie along the pattern."""
    gap: int = 4
    """Gaps of this radius in what is in front are places where it happens to match the surface."""
    soft_edge: int = 5
    """Its edge may be blurred this far to each side."""


TUNING = Lighting()


class SurfaceLight(NamedTuple):
    gain: np.ndarray
    """(height, width, channels)."""
    in_front: np.ndarray
    """(height, width) boolean: roughly what covers the surface."""

    def on(self, colours: np.ndarray, strength: float = 1) -> np.ndarray:
        gain = self.gain if strength == 1 else self.gain**strength
        return (colours + TUNING.black) * gain - np.float32(TUNING.black)


def _mean(values: np.ndarray) -> np.ndarray:
    """Over the channels."""
    return cv2.transform(values, np.full((1, values.shape[2]), 1 / values.shape[2]))


class LightEvidence(NamedTuple):
    """Aligned arrays. The colours are (height, width, channels), and the others (height, width)."""

    picture: np.ndarray
    before: np.ndarray
    """The surface as it was filmed, as sharp as the picture."""
    after: np.ndarray | None
    """The surface as it is wanted, unless that is an inserted image."""
    known: np.ndarray
    """Where the first two can be compared."""
    steady: np.ndarray
    """From 0 to 1: what is part of the surface, and so shares its light."""
    marked: np.ndarray
    """What the patch replaces."""
    blur: float
    """The greatest variance by which either was blurred to match the other."""


def _pattern_kept(found: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the surface's pattern that shows, in any light; and from 0 to 1, whether there is a pattern."""
    here, there = (pattern - blurred(pattern, 2) for pattern in (np.log(found), np.log(expected)))
    power = blurred(there**2, 2)
    kept = (blurred(here * there, 2) / (power + 1e-6)).clip(-1, 1.2)
    return kept, np.square(np.minimum(power / TUNING.texture**2, 1))


def _first_trust(change: np.ndarray, witness: np.ndarray) -> np.ndarray:
    """By how near each pixel's (height, width, channels) logarithm of gain is to that of the witnesses."""
    usual = np.array([weighted_quantile(plane, witness, 0.5) for plane in cv2.split(change)], np.float32)
    return 1 / (1 + np.square(_mean(np.square(change - usual)) / TUNING.uneven**2))


def _hue_change(change: np.ndarray) -> np.ndarray:
    return blurred(np.sqrt(_mean(np.square(change - _mean(change)[..., None]))), 1.5)


def _foreign(found: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Where the picture has a colour that no mix of the surface's nearby colours gives."""
    nearby = square(TUNING.foreign_reach)
    least, most = (morph(lit, nearby).reshape(lit.shape) for morph in (cv2.erode, cv2.dilate))
    return opened(_mean(np.abs(found - np.clip(found, least, most))) > TUNING.foreign_colour, 1)


def light_of(seen: LightEvidence) -> SurfaceLight:
    found, expected = (
        blurred(np.maximum(one, 0), 0.7) + np.float32(TUNING.black) for one in (seen.picture, seen.before)
    )
    weight = seen.known * seen.steady
    is_marked = True
    if seen.after is not None:
        unlike = blurred(_mean(np.square(seen.after - seen.before)), 1.5) / np.float32(TUNING.unlike**2)
        weight *= np.maximum(1 / (1 + np.square(unlike)), TUNING.marking_say)
        is_marked = bool(unlike.any())
    nothing = np.zeros_like(seen.known)
    if not weight.any():
        return SurfaceLight(np.ones_like(found), nothing)
    grey = _mean(expected)
    across, down = gradients(grey)
    slopes = blurred(across**2 + down**2, 1)
    slip = TUNING.slip**2 + TUNING.blur_slip * seen.blur
    tolerance = TUNING.noise**2 + np.square(TUNING.shine * grey) + np.float32(slip) * slopes
    kept, patterned = _pattern_kept(_mean(found), grey)
    witness = seen.known * seen.steady * (patterned * (kept > TUNING.kept_texture) + np.float32(TUNING.plain_say))
    trust = _first_trust(np.log(found / expected), witness)
    for reach in TUNING.trial_reaches:
        lit = expected * local_ratio(found, expected, weight * trust, reach)
        misfit = blurred(_mean(np.square(found - lit)) / tolerance, 1)
        odd = seen.known & (misfit > TUNING.odd**2)
        trust = ~dilated(odd, 2) / (1 + np.square(misfit))
    gain = local_ratio(found, expected, weight * trust, TUNING.reach)
    if not (odd & seen.marked).any():
        return SurfaceLight(gain, nothing)

    change = np.log(found / (expected * gain))
    keeps_pattern = local_mean(kept[..., None], odd * patterned, 4)[..., 0] > TUNING.kept_texture
    keeps_hue = _hue_change(change) < TUNING.tint[0] + TUNING.tint[1] * np.abs(blurred(_mean(change), 1.5))
    shadow = opened(odd & keeps_pattern & keeps_hue, 2)
    # If the surface was clean as it was filmed, then what appears within the patch is the marking.
    foreign = _foreign(found, expected * gain) & ~keeps_hue if is_marked else nothing

    def in_front_given(shadow: np.ndarray) -> np.ndarray:
        unexplained = opened(closed(odd & ~dilated(shadow, 2), 1), 1)
        return closed(joined(unexplained, ~dilated(seen.marked, 2) | foreign), TUNING.gap)

    in_front = in_front_given(shadow)
    if shadow.any() and in_front.any():
        shadow = joined(shadow, ~dilated(in_front, TUNING.false_shadow))
        in_front = in_front_given(shadow)
    if shadow.any():
        even = seen.known * ~dilated(in_front, 2) * (TUNING.noise**2 / (TUNING.noise**2 + slopes))
        share = blurred(dilated(shadow, 4).astype(np.float32), 2)[..., None]
        gain += share * (local_ratio(found, expected, even, TUNING.shadow_reach) - gain)
    return SurfaceLight(gain, in_front)


def behind(patch: np.ndarray, picture: np.ndarray, surface: np.ndarray, in_front: np.ndarray) -> np.ndarray:
    """A patch with the picture's foreground over it. All are linear light, and `surface` is what that covers.

    At its edge, a pixel is a mix of the surface and the foreground's colour nearby. Only the surface's part changes.
    """
    core = ~dilated(~in_front, TUNING.soft_edge)
    inner = core + np.float32(0.01) * in_front * blurred(in_front.astype(np.float32), 2) ** 4
    colour = local_mean(picture, inner, 2)
    contrast = _mean((colour - surface) ** 2)
    along = _mean((picture - surface) * (colour - surface))
    vague = (4 * TUNING.noise) ** 4 + 0.02 * blurred(contrast, 3)
    rough = blurred(in_front.astype(np.float32), 1.5)
    alpha = ((blurred(along, 0.7) + vague * rough) / (blurred(contrast, 0.7) + vague)).clip(0, 1)
    near = blurred(dilated(in_front, TUNING.soft_edge - 2).astype(np.float32), 1)
    alpha = np.maximum(alpha * near, blurred(core.astype(np.float32), 0.7))[..., None]
    rest = picture - alpha * colour - (1 - alpha) * surface
    return (1 - alpha) * patch + alpha * colour + np.minimum(2 * alpha, 1) * rest
