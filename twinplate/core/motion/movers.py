"""Finding what moves, by comparing a picture with a few distant ones (Ebdelli et al., section IV-B)."""

from __future__ import annotations

import cv2
import numpy as np

from twinplate.core.geometry import Box, disc
from twinplate.core.motion.masked_flow import masked_flow

SURE, LIKELY = 22, 7
"""In 8-bit levels: a difference that starts an object, and one that continues it, as into its shadow."""


def _aligned(rgb: np.ndarray, witness: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """The witness where the picture is, NaN where it has nothing. A smooth flow takes up any parallax."""
    size = rgb.shape[1::-1]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(witness.astype(np.float32), plane, size, flags=flags, borderValue=(np.nan,) * 3)
    small = [cv2.pyrDown(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)).astype(np.float32) for image in (rgb, warped)]
    flow = masked_flow(small[0], small[1], levels=3)
    # A wide median keeps the ground's parallax, and drops the motion of whatever is small enough to be an object.
    coarse = (
        cv2.resize(flow, None, fx=1 / 12, fy=1 / 12, interpolation=cv2.INTER_AREA) if min(flow.shape[:2]) > 12 else flow
    )
    places = Box.of(size).grid() + 2 * cv2.resize(cv2.medianBlur(coarse, 5), size)
    return cv2.remap(warped, places, None, cv2.INTER_LINEAR, borderValue=(np.nan,) * 3)


def _difference(rgb: np.ndarray, witness: np.ndarray) -> np.ndarray:
    """By how much each pixel lies outside the range of the witness's pixels near it, after a change of light."""
    known = np.isfinite(witness[..., 0])
    near = np.ones((3, 3), np.uint8)
    if not known.any():
        return witness[..., 0]
    picture = cv2.blur(rgb.astype(np.float32), (3, 3))
    witness = cv2.blur(np.where(known[..., None], witness, rgb), (3, 3))
    witness *= np.median((picture[known][::16] + 8) / (witness[known][::16] + 8), axis=0)
    outside = np.maximum(picture - cv2.dilate(witness, near), cv2.erode(witness, near) - picture)
    return np.where(known, np.maximum.reduce(cv2.split(outside)), np.nan)


def movers(rgb: np.ndarray, witnesses: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """True where an 8-bit picture differs from most witnesses; each is a picture and the homography into it."""
    if not witnesses:
        return np.zeros(rgb.shape[:2], bool)
    differences = np.sort([_difference(rgb, _aligned(rgb, *witness)) for witness in witnesses], axis=0)
    count = np.isfinite(differences).sum(axis=0)
    # One witness may have the object, or another, in the same place by chance; so the second least counts.
    difference = np.nan_to_num(np.take_along_axis(differences, (count > 2)[None].astype(int), axis=0)[0])
    unit = max(round(max(rgb.shape) / 250), 1)
    sure = cv2.morphologyEx((difference > SURE).view(np.uint8), cv2.MORPH_OPEN, disc((unit + 1) // 3))
    likely = (difference > LIKELY) & (cv2.dilate(sure, disc(8 * unit)) > 0)
    pieces = cv2.connectedComponents(cv2.dilate(likely.view(np.uint8), disc(1)))[1]
    weighty = np.flatnonzero(np.bincount(pieces[sure > 0], minlength=1) > 3 * unit**2)
    solid = cv2.morphologyEx((np.isin(pieces, weighty) & likely).view(np.uint8), cv2.MORPH_CLOSE, disc(3 * unit))
    cv2.drawContours(solid, cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, 1, cv2.FILLED)
    return cv2.dilate(solid, disc(2 * unit)) > 0
