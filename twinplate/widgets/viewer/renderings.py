"""The things that the viewer shows. Each is named by all that it depends on, and knows how to make itself."""

from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.document.mask_recipes import RawMatte
from twinplate.core.document.model import AnyMask, Look
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, Matte, Size, reframe
from twinplate.core.jobs.cache import Cache
from twinplate.core.media.display import to_screen
from twinplate.core.media.layouts import anaglyph
from twinplate.core.media.naming import RIGHT
from twinplate.core.media.patch import Patch
from twinplate.core.media.pixels import luma, mix, to_float
from twinplate.core.media.shot import Shot
from twinplate.core.motion.flow import dense_flow
from twinplate.core.roto.keys import Key
from twinplate.core.stabilise.warps import Warp
from twinplate.widgets.viewer.source_map import tint

AMPLIFIED = 4


def _reduced(picture: np.ndarray, by: int) -> np.ndarray:
    size = [-(-side // by) for side in picture.shape[1::-1]]
    return picture if by == 1 else cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _steadied(pixels: np.ndarray, warp: Warp, logos: Key | None) -> np.ndarray:
    """Only an export fills the gaps. Here they are black."""
    held = logos.matte() if logos else None
    steady = warp.apply(pixels, cv2.INTER_LINEAR)
    if gaps := warp.gaps(held):
        steady[gaps.box.slices][gaps.alpha > 0] = 0
    if held:
        mix(steady[held.box.slices], to_float(pixels[held.box.slices]), held.alpha)
    return steady


class EyeValues(NamedTuple):
    """One eye's own values, with a fill if it has the digest of one."""

    at: ViewFrame
    fill: str | None
    steadying: tuple[Warp, Key | None] | None = None
    """Its correction, and the logos that stay."""

    def make(self, shot: Shot, cache: Cache) -> np.ndarray:
        pixels = shot.read(*self.at)
        if self.fill and (patch := cache.load(self.fill, Patch | None)):
            pixels = pixels.copy()
            patch.lay_over(pixels)
        return _steadied(pixels, *self.steadying) if self.steadying else pixels


class DisplaySettings(NamedTuple):
    look: Look
    gain: float
    gamma: float
    mode: str
    """Only those modes that change the picture itself."""
    glasses: str
    """How two eyes share a pane: a kind of anaglyph, or "difference"."""
    convergence: int
    reduction: int
    size: Size | None = None
    """On the screen, if the picture is to be made at just that, so that drawing it is a plain copy."""


def _flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    by = -(-max(first.shape) // 700)
    return by * cv2.resize(
        dense_flow(*(luma(_reduced(eye, by)) for eye in (first, second)), fine=True), first.shape[1::-1]
    )


def _depth_map(own: np.ndarray, other: np.ndarray, view: str) -> np.ndarray:
    nearness = _flow(own, other)[..., 0] * (1 if view == RIGHT else -1)
    far, near = np.percentile(nearness[::8, ::8], (2, 98))
    levels = (255 * (nearness - far) / max(near - far, 2)).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)


def _together(left: np.ndarray, right: np.ndarray, style: DisplaySettings) -> np.ndarray:
    box = Box.of(left.shape[1::-1])
    if style.glasses == "difference":
        aligned = cv2.remap(right, box.grid() + _flow(left, right), None, cv2.INTER_LINEAR)
        return cv2.convertScaleAbs(cv2.absdiff(left, aligned), alpha=AMPLIFIED)
    right = reframe(right, box.moved(round(style.convergence / style.reduction), 0), box)
    if style.glasses == "grey":
        return cv2.merge([luma(left), luma(right), luma(right)])
    return anaglyph(left, right) if style.glasses == "dubois" else cv2.merge([left[..., 0], right[..., 1:]])


class PanePicture(NamedTuple):
    """One pane's picture. In the disparity mode, the second eye only serves the first."""

    eyes: tuple[EyeValues, ...]
    style: DisplaySettings

    def _eye(self, eye: EyeValues, shot: Shot, cache: Cache) -> np.ndarray:
        pixels = eye.make(shot, cache)
        style = self.style
        if style.gain:
            # Values that are encoded for a display are about the 2.2th root of the light.
            pixels = to_float(pixels) * 2 ** (style.gain / (1 if shot.format.encoding == "linear" else 2.2))
        rgb = to_screen(pixels, shot.format.encoding, style.look.colour_space, style.look.view)
        if style.gamma != 1:
            rgb = cv2.LUT(rgb, np.rint(255 * np.linspace(0, 1, 256) ** (1 / style.gamma)).astype(np.uint8))
        if style.mode in ("sources", "confidence") and eye.fill and (patch := cache.load(eye.fill, Patch | None)):
            rgb = rgb.copy()
            tint(rgb, patch, style.mode)
        return _reduced(rgb, style.reduction)

    def make(self, shot: Shot, cache: Cache) -> np.ndarray:
        """As BGRA, which Qt draws without converting."""
        eyes = [self._eye(eye, shot, cache) for eye in self.eyes]
        if self.style.mode == "change":
            originals = [self._eye(eye._replace(fill=None), shot, cache) for eye in self.eyes]
            eyes = [
                cv2.convertScaleAbs(cv2.absdiff(*pair), alpha=AMPLIFIED) for pair in zip(eyes, originals, strict=True)
            ]
        if len(eyes) == 2 and self.style.mode == "disparity":
            eyes = [_depth_map(eyes[0], eyes[1], self.eyes[0].at.view)]
        rgb = _together(eyes[0], eyes[1], self.style) if eyes[1:] else eyes[0]
        return cv2.cvtColor(cv2.resize(rgb, self.style.size) if self.style.size else rgb, cv2.COLOR_RGB2BGRA)


class OutlinedMatte(NamedTuple):
    """A matte ready for the screen."""

    box: Box
    alpha: np.ndarray
    contours: list[np.ndarray]

    @property
    def nbytes(self) -> int:
        return self.alpha.nbytes + sum(contour.nbytes for contour in self.contours)


class Overlay(NamedTuple):
    """One mask in one picture, given the digest of what the workers have made of it."""

    mask: AnyMask
    at: ViewFrame
    digest: str | None
    reduction: int = 1

    def raw_matte(self, shot: Shot, cache: Cache) -> Matte | None:
        """Until the workers have made it, the mask's own draft stands in."""
        return cache.load(self.digest, RawMatte).matte if self.digest else self.mask.draft(self.at, shot.box)

    def matte(self, shot: Shot, cache: Cache) -> Matte | None:
        return self.mask.matte(self.at, shot.box, self.raw_matte(shot, cache))

    def make(self, shot: Shot, cache: Cache) -> OutlinedMatte:
        if not (matte := self.matte(shot, cache)):
            return OutlinedMatte(Box(0, 0, 0, 0), np.zeros((1, 1), np.uint8), [])
        alpha = _reduced(matte.alpha, self.reduction).copy()
        scale = np.divide(matte.box.size, alpha.shape[::-1])
        contours = cv2.findContours((alpha > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        return OutlinedMatte(matte.box, alpha, [(one[:, 0] + 0.5) * scale - 0.5 + matte.box.origin for one in contours])


Rendering = EyeValues | PanePicture | Overlay
