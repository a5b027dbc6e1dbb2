"""The tasks that lay each patch on its surface."""

import math
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask, picture_of
from twinplate.core.document.stickers import read_sticker
from twinplate.core.document.surfaces import Sticker, Surface
from twinplate.core.extent import ViewFrame
from twinplate.core.files import stamp
from twinplate.core.fill.invention.inventor import invention
from twinplate.core.fill.plates import Masked
from twinplate.core.geometry import Box, Matte, dilated, transform
from twinplate.core.jobs.tasks import Deferred, Work, fact, task
from twinplate.core.media.patch import Origin, Patch, Provenance
from twinplate.core.media.pixels import colour_of, to_float
from twinplate.core.pipeline import mattes
from twinplate.core.pipeline.footage import extent, picture, tone
from twinplate.core.pipeline.inventors import guider
from twinplate.core.pipeline.painted_frames import painted, painted_pictures
from twinplate.core.pipeline.scene import Scene
from twinplate.core.surfaces.patching import survey
from twinplate.core.surfaces.patching.decals import Decal, decal_of, flattening
from twinplate.core.surfaces.patching.laying import PatchArea
from twinplate.core.surfaces.patching.sheets import (
    PlaneGrid,
    Sheet,
    Shown,
    footage_sheet,
    painted_sheet,
    seen_on,
    with_invention,
)
from twinplate.core.surfaces.quads import PlaneSize, is_in_front, magnification
from twinplate.core.surfaces.settings import Matching

INVENTED_CONFIDENCE = 0.8
"""A patch's invention is the same in every frame, so it is the track that says which frames need a look."""


class _Layout(Struct, frozen=True, eq=False):
    """What all pictures of a patch share."""

    size: PlaneSize
    outline: np.ndarray
    key: ViewFrame
    samples: list[int]
    """Frames of the key's eye that show the surface."""
    drawn: list[ViewFrame]
    """Some of the pictures in which the mask was drawn."""


def _patch_mask(scene: Scene, mask_id: str) -> tuple[DrawnMask, Surface]:
    mask = scene.project.drawn_mask(mask_id)
    assert mask
    assert mask.surface
    return mask, mask.surface


def _evenly(frames: list[int]) -> list[int]:
    count = min(survey.TUNING.samples, len(frames))
    return [frames[(2 * index + 1) * len(frames) // (2 * count)] for index in range(count)]


@fact
def _layout(scene: Scene, mask_id: str) -> _Layout:
    mask, surface = _patch_mask(scene, mask_id)
    shot = scene.shot
    key = surface.keys[0].at
    outline = np.array(surface.outline)
    lost = set() if surface.errors is None else set(mask.motion.first + np.flatnonzero(np.isnan(surface.errors)))

    def shows_it(frame: int) -> bool:
        middle = transform(mask.pose(ViewFrame(key.view, frame)), outline.mean(axis=0))
        return frame != key.frame and frame not in lost and bool(((middle >= 0) & (middle < shot.size)).all())

    drawn = sorted({picture_of(mark) for mark in mask.marks})
    samples = _evenly([frame for frame in mask.frames_within(shot.frames) if shows_it(frame)])
    return _Layout(surface.size, outline, key, samples, drawn[:: len(drawn) // survey.TUNING.samples + 1])


@fact
def _placing(scene: Scene, mask_id: str, at: ViewFrame) -> tuple[np.ndarray, np.ndarray]:
    """The pose and the pace."""
    mask, surface = _patch_mask(scene, mask_id)
    first, last = max(at.frame - 1, scene.shot.frames[0]), min(at.frame + 1, scene.shot.frames[-1])
    to_plane = np.linalg.inv(mask.pose(at))
    middle = np.mean(surface.outline, axis=0)
    before, after = (transform(to_plane @ mask.pose(ViewFrame(at.view, frame)), middle) for frame in (first, last))
    return mask.pose(at), (after - before) / max(last - first, 1)


@fact
def _hold(scene: Scene, mask_id: str, frame: int) -> float:
    """From 0 to 1, how well a surface is tracked: a half at an error of one pixel."""
    mask, _ = _patch_mask(scene, mask_id)
    error = mask.track_error(frame)
    return 0 if error is None or math.isnan(error) else 1 / (1 + error**2)


@fact
def _matching(scene: Scene, mask_id: str) -> Matching:
    mask, _ = _patch_mask(scene, mask_id)
    return mask.patching.matching if mask.patching else Matching()


@fact
def _sticker(scene: Scene, mask_id: str) -> Sticker | None:
    mask, _ = _patch_mask(scene, mask_id)
    return mask.patching.sticker if mask.patching else None


@fact
def _sticker_file(scene: Scene, path: str) -> Deferred[np.ndarray]:
    form = scene.shot.format.channels, scene.shot.format.encoding
    return Deferred((stamp(Path(path)), form), partial(read_sticker, path, scene.shot))


def _shown(work: Work, mask_id: str, at: ViewFrame) -> Shown:
    hidden = Matte.union([mattes.union(work, at, "keep"), mattes.fill_hole(work, at)])
    return Shown(Masked(picture(work, at), hidden), *_placing(work, mask_id, at))


@task
def _survey(work: Work, mask_id: str) -> survey.Survey:
    layout = _layout(work, mask_id)
    samples = ((frame, _shown(work, mask_id, ViewFrame(layout.key.view, frame))) for frame in layout.samples)
    return survey.surveyed((layout.key.frame, _shown(work, mask_id, layout.key)), samples, layout.outline, tone(work))


@task
def _grain(work: Work, mask_id: str, view: str) -> tuple[np.ndarray, float] | None:
    """Measured once, so that it cannot pulse."""
    found = _survey(work, mask_id)
    at = ViewFrame(view, found.best_frame)
    other = next(filter(extent(work).has, (at.later(1), at.later(-1))), None)
    return other and survey.grain_between(_shown(work, mask_id, at), _shown(work, mask_id, other), found, tone(work))


@task
def _areas(work: Work, mask_id: str) -> list[tuple[PlaneGrid, np.ndarray]]:
    """The mask's matte in some pictures, each with its place on the plane."""
    layout = _layout(work, mask_id)
    areas = []
    for at in dict.fromkeys([*layout.drawn, *(ViewFrame(layout.key.view, frame) for frame in layout.samples)]):
        if matte := mattes.mask_matte(work, mask_id, at):
            grid = PlaneGrid.over(matte.box, _placing(work, mask_id, at)[0])
            areas += [(grid, matte.alpha)] if is_in_front(grid.to_plane, Box.of(grid.size).corners) else []
    return areas


def _extremes(work: Work, mask_id: str) -> np.ndarray:
    """(N, 2) points of the plane that enclose all that a patch covers."""
    outlines = [_layout(work, mask_id).outline]
    for grid, alpha in _areas(work, mask_id):
        outlines.append(transform(grid.to_plane, cv2.convexHull(cv2.findNonZero(alpha)).reshape(-1, 2)))
    return np.concatenate(outlines)


def _hole_on(work: Work, mask_id: str, grid: PlaneGrid) -> np.ndarray:
    hole = np.zeros(grid.size[::-1], bool)
    for own, alpha in _areas(work, mask_id):
        hole |= grid.weight_from(own, alpha > 0) > 0.5
    return dilated(hole, 1)


def _with_invention(work: Work, mask_id: str, sheet: Sheet, hole: np.ndarray) -> Sheet:
    found = _survey(work, mask_id)
    shot_tone = tone(work)

    def invented(colours: np.ndarray, unknown: np.ndarray, readable: np.ndarray) -> np.ndarray:
        values = shot_tone.from_working(colours)
        return shot_tone.working(
            invention(values, unknown, readable, tone=shot_tone, guider=guider(work), check=work.check).values
        )

    return with_invention(sheet, hole, sheet.grid.weight_from(found.grid, found.steady) > 0.5, invented)


@task
def _invented_sheet(work: Work, mask_id: str) -> Sheet:
    shown = _shown(work, mask_id, ViewFrame(_layout(work, mask_id).key.view, _survey(work, mask_id).best_frame))
    sheet = footage_sheet(shown, PlaneGrid.flat(_extremes(work, mask_id), shown.pose), tone(work))
    return _with_invention(work, mask_id, sheet, _hole_on(work, mask_id, sheet.grid))


@task
def _painted_sheet(work: Work, mask_id: str, at: ViewFrame) -> Sheet | None:
    """None if the clean frame was painted for something else. What it does not show of the patch is invented."""
    shown = _shown(work, mask_id, at)
    clean = Masked(painted(work, at), mattes.union(work, at, "keep"))
    if not (sheet := painted_sheet(shown, clean, _extremes(work, mask_id), tone(work))):
        return None
    hole = _hole_on(work, mask_id, sheet.grid)
    if not (sheet.changed & hole).any():
        if not np.allclose(clean.pixels[:], to_float(shown.picture.pixels[:]), atol=1 / 255):
            return None
        sheet = replace(sheet, changed=hole)  # The footage is clean there, and what must go comes at another time.
    return _with_invention(work, mask_id, sheet, hole & sheet.invented)


@task
def _painted_for(work: Work, mask_id: str) -> list[ViewFrame]:
    return [at for at in painted_pictures(work) if _painted_sheet(work, mask_id, at)]


def _nearest_sheets(work: Work, mask_id: str, at: ViewFrame) -> list[tuple[Sheet, float]]:
    """From the clean frame on each side of a picture, with their shares. An eye that has none borrows the other's."""
    pictures = _painted_for(work, mask_id)
    pictures = [one for one in pictures if one.view == at.view] or pictures
    before = max((one for one in pictures if one.frame <= at.frame), default=None)
    after = min((one for one in pictures if one.frame >= at.frame), default=None)
    shares = {one: 1.0 for one in (before, after) if one}
    if before and after and before != after:
        share = (at.frame - before.frame) / (after.frame - before.frame)
        shares = {before: 1 - share, after: share}
    return [(sheet, share) for one, share in shares.items() if (sheet := _painted_sheet(work, mask_id, one))]


@task
def _decal(work: Work, mask_id: str) -> Decal | None:
    if not (sticker := _sticker(work, mask_id)):
        return None
    layout = _layout(work, mask_id)
    shown = _shown(work, mask_id, ViewFrame(sticker.view, sticker.frame))
    sheet = footage_sheet(shown, PlaneGrid.flat(_extremes(work, mask_id), shown.pose), tone(work))
    poses = [shown.pose, *(_placing(work, mask_id, ViewFrame(layout.key.view, frame))[0] for frame in layout.samples)]
    nearest = max(magnification(pose, np.divide(layout.size, 2)) for pose in poses)
    image = _sticker_file(work, sticker.path).read()
    return decal_of(image, layout.size, nearest, sheet, tone(work), is_filmed=sticker.painted)


def _patch(work: Work, mask_id: str, at: ViewFrame, under: Patch | None) -> Patch | None:
    matte = mattes.mask_matte(work, mask_id, at)
    if not (matte := matte and matte.less(mattes.union(work, at, "keep"))):
        return None
    shown = _shown(work, mask_id, at)
    if under and not (under.box & matte.box).empty:
        pixels = shown.picture.pixels.copy()
        under.lay_over(pixels)
        shown = shown._replace(picture=shown.picture._replace(pixels=pixels))
    decal = _decal(work, mask_id)
    sheets = _nearest_sheets(work, mask_id, at)
    if not (sheets or decal):
        sheets = [(_invented_sheet(work, mask_id), 1)]
    canvas = PatchArea(shown, matte, _survey(work, mask_id), _matching(work, mask_id), tone(work))
    seed = [at.frame % 2**32, extent(work).views.index(at.view)]
    laid = canvas.laid(sheets, decal, _grain(work, mask_id, at.view), seed)
    if not (touched := Matte.trimmed(matte.alpha * laid.touched, *matte.box.origin)):
        return None
    part = touched.box.within(matte.box)
    values = to_float(shown.picture.pixels[touched.box.slices])
    colour_of(values)[:] = tone(work).from_working(laid.colours[part])
    provenance = Provenance.invented(touched.box.shape)
    hold = _hold(work, mask_id, at.frame)
    provenance.took(laid.invented[part], 0, Origin.INVENTED, hold * INVENTED_CONFIDENCE)
    provenance.took(~laid.invented[part], 0, Origin.CLEAN_FRAME, hold)
    return Patch(touched, values, provenance)


def with_patches(work: Work, at: ViewFrame, fill: Patch | None) -> Patch | None:
    """A picture's fill, with each surface's patch laid over it in turn."""
    for mask_id in mattes.patch_masks(work):
        if patch := _patch(work, mask_id, at, fill):
            fill = patch.over(fill) if fill else patch
    return fill


def flattened(work: Work, mask_id: str, at: ViewFrame) -> np.ndarray:
    """A patched picture's colours on a mask's surface and round it, square on, as a painted sticker must have them."""
    pixels = picture(work, at).copy()
    if patch := with_patches(work, at, None):
        patch.lay_over(pixels)
    shown = Shown(Masked(pixels, None), *_placing(work, mask_id, at))
    size = _layout(work, mask_id).size
    scale = min(magnification(shown.pose, np.divide(size, 2)), math.sqrt(math.prod(shown.frame.size) / math.prod(size)))
    colours, _ = seen_on(flattening(size, scale), shown, tone(work))
    return tone(work).from_working(colours)
