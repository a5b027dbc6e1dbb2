"""Making one frame of a deliverable."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from twinplate.core.export.object_layer import object_layer
from twinplate.core.export.targets import Target, keeps_arrangement, mask_words
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte, coverage
from twinplate.core.jobs.tasks import Work
from twinplate.core.media.clip import Picture
from twinplate.core.media.layouts import ACROSS, DOWN, PACKINGS, anaglyph, rescaled
from twinplate.core.media.naming import is_still
from twinplate.core.media.patch import Patch, Provenance
from twinplate.core.media.pixels import (
    convert,
    from_float,
    has_alpha,
    premultiplied,
    to_float,
    to_rgb,
    unpremultiplied,
    with_channels,
)
from twinplate.core.media.shot import Eye, Shot
from twinplate.core.media.still.picture import Still
from twinplate.core.media.still.writer import holds_views
from twinplate.core.pipeline.fills import exported_matte, filled
from twinplate.core.pipeline.footage import picture as cached_picture
from twinplate.core.pipeline.mattes import mask_matte
from twinplate.core.pipeline.object_mattes import effects_matte, objects_matte
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.stabilised_plates import Steadied, steadied

_RGBA = 4
_HALF_COVERED = 128
_CHROMA_REACH = 8
"""Pixels. Where a movie's pixels share their chroma, a patch changes colours a little way beyond its matte."""


class Removal(NamedTuple):
    """What was taken out of one picture."""

    fill: Patch | None
    objects: Matte | None


EyeParts = Patch | Steadied | Removal | list[Matte | None] | None
FrameParts = dict[str, EyeParts]
"""For each view, the small things from which a frame is made."""


def _eye_parts(work: Work, target: Target, at: ViewFrame) -> EyeParts:
    if target.output.what == "stabilised":
        return steadied(work, at)
    if target.output.what == "matte":
        return [mask_matte(work, mask_id, at) for mask_id in target.masks] or [exported_matte(work, at)]
    if target.output.what == "effects":
        return [effects_matte(work, at, mask_id) for mask_id in target.masks or [None]]
    if target.output.what == "object":
        return Removal(filled(work, at), objects_matte(work, at))
    return filled(work, at)


def frame_parts(work: Work, target: Target, frame: int) -> FrameParts:
    """The costly part of a frame, for workers."""
    return {view: _eye_parts(work, target, ViewFrame(view, frame)) for view in target.views}


def as_still(picture: Picture) -> Still:
    return picture if isinstance(picture, Still) else Still.of(picture.pixels())


def _matte_picture(target: Target, scene: Scene, mattes: list[Matte | None]) -> Still:
    alpha = np.dstack([coverage(one, scene.shot.box) for one in mattes])
    alpha = (alpha >= _HALF_COVERED) * np.uint8(255) if target.output.hard else alpha
    if not holds_views(target.path):
        return Still.of(alpha)
    layers = mask_words(scene.project)
    names = tuple(f"{layers[mask_id]}.alpha" for mask_id in target.masks)
    # Compositors look for a lone matte in the alpha, and viewers in the colour.
    return Still.of(convert(alpha if names else alpha.repeat(_RGBA, axis=2), np.float16), names=names)


def _is_premultiplied(target: Target) -> bool:
    """As compositors expect of a layer in each format."""
    return Path(target.path).suffix.lower() in (".exr", ".tif", ".tiff")


def _blank_layer(target: Target, shot: Shot) -> np.ndarray:
    """Clear RGBA at the footage's depth, or at the nearest that the target has."""
    depth = shot.format.bit_depth
    if shot.format.encoding == "linear" and _is_premultiplied(target):
        dtype = "float16" if depth == 16 else "float32"
    else:
        dtype = "uint16" if depth > 8 else "uint8"
    return np.zeros((*shot.box.shape, _RGBA), dtype)


def _patch_picture(target: Target, shot: Shot, patch: Patch | None) -> Still:
    pixels = _blank_layer(target, shot)
    if patch:
        alpha = to_float(patch.matte.alpha)[..., None]
        colour = to_rgb(patch.values) * (alpha if _is_premultiplied(target) else alpha > 0)
        pixels[patch.box.slices] = from_float(np.dstack([colour, alpha]), pixels.dtype)
    return Still.of(pixels, premultiplied=_is_premultiplied(target))


def _before_and_after(shot: Shot, at: ViewFrame, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
    """One eye's pixels in the shot, and in the plate as that is written."""
    eye = shot.eyes[at.view]
    picture = eye.load(at.frame)
    before = picture.pixels(eye.view)[eye.box.slices].copy()
    eye.paste(patch, picture)
    return before, picture.pixels(eye.view)[eye.box.slices]


def _premultiplied_rgba(pixels: np.ndarray, shot: Shot) -> np.ndarray:
    rgba = with_channels(pixels, _RGBA)
    return to_float(rgba) if shot.format.premultiplied else premultiplied(rgba)


def _object_picture(target: Target, shot: Shot, at: ViewFrame, removal: Removal) -> Still:
    pixels = _blank_layer(target, shot)
    if patch := removal.fill:
        box = patch.box.grown(_CHROMA_REACH) & shot.box
        before, after = (_premultiplied_rgba(whole[box.slices], shot) for whole in _before_and_after(shot, at, patch))
        # A locked fill stays as it was, wherever the masks have gone since.
        solid = np.minimum(coverage(removal.objects, box), patch.matte.over(box))
        layer = object_layer(before, after, to_float(solid), pixels.dtype)
        pixels[box.slices] = from_float(layer if _is_premultiplied(target) else unpremultiplied(layer), pixels.dtype)
    return Still.of(pixels, premultiplied=_is_premultiplied(target))


def changes_nothing(parts: EyeParts) -> bool:
    return not parts.fill and parts.warp.is_identity if isinstance(parts, Steadied) else not parts


def _retouch(picture: Picture, eye: Eye, parts: EyeParts) -> None:
    if isinstance(parts, Patch):
        eye.paste(parts, picture)
    elif isinstance(parts, Steadied):
        _retouch(picture, eye, parts.fill)
        held = None
        if logo := parts.logo:
            values = to_float(picture.values(eye.view)[eye.box.slices][logo.box.slices])
            held = Patch(logo, values, Provenance.invented(logo.box.shape))
        if not parts.warp.is_identity:
            picture.resample(parts.warp.apply, eye.view, eye.box)
        for patch in (parts.gaps, held):
            _retouch(picture, eye, patch)


def _eye_picture(target: Target, scene: Scene, view: str, frame: int, parts: EyeParts) -> Picture:
    patch = parts if isinstance(parts, Patch) else None
    if isinstance(parts, list):
        return _matte_picture(target, scene, parts)
    if isinstance(parts, Removal):
        return _object_picture(target, scene.shot, ViewFrame(view, frame), parts)
    if target.output.what == "patch":
        return _patch_picture(target, scene.shot, patch)
    if target.output.what == "invented":
        return _matte_picture(target, scene, [Matte(patch.box, patch.invented * np.uint8(255)) if patch else None])
    eye = scene.shot.eyes[view]
    _retouch(picture := eye.load(frame), eye, parts)
    return picture.part(eye.view, eye.box)


def scale_of(target: Target, shot: Shot) -> tuple[float, float]:
    """By how much each eye is scaled across and down, on its way from the source's layout to the target's."""
    scale = {ACROSS: 1.0, DOWN: 1.0}
    for layout, factor in ((shot.layout, 2), (target.layout, 0.5)):
        packing = PACKINGS.get(layout or "")
        if target.layout and packing and packing.squeezed:
            scale[packing.axis] *= factor
    return scale[ACROSS], scale[DOWN]


def _joined(eyes: dict[str, Picture], target: Target, shot: Shot) -> Picture:
    if not target.layout:
        return Still.multiview({view: as_still(picture) for view, picture in eyes.items()})
    first = next(iter(eyes.values()))
    scale = scale_of(target, shot)
    if not isinstance(first, Still) and target.layout in PACKINGS and scale == (1, 1):
        from twinplate.core.media.movie.yuv import YuvPicture

        planar = [eye for eye in eyes.values() if isinstance(eye, YuvPicture)]
        if len(planar) == 2 and (packed := YuvPicture.packed(planar, PACKINGS[target.layout].axis)):
            return packed
    spec = first.picture_part.spec if isinstance(first, Still) else None
    names = tuple(spec.channelnames) if spec and target.masks else ()
    pair = [as_still(eye).parts[0].data if names else eye.pixels() for eye in eyes.values()]
    if target.output.is_plate:
        pair = [shot.conformed(eye) for eye in pair]
    pair = [convert(eye if scale == (1, 1) else rescaled(eye, *scale), pair[0].dtype) for eye in pair]
    if target.layout == "anaglyph":
        return Still.of(anaglyph(*pair), spec)
    return Still.of(np.concatenate(pair, PACKINGS[target.layout].axis), spec, names)


def _for_movie(still: Still, shot: Shot) -> Still:
    """A movie's frames all have the same channels, and its alpha is straight."""
    pixels = shot.conformed(still.pixels())
    if still.picture_part.premultiplied and has_alpha(pixels.shape[2]):
        pixels = convert(unpremultiplied(pixels), pixels.dtype)
    return Still.of(pixels, premultiplied=False)


def _arranged(scene: Scene, target: Target, frame: int, made: FrameParts, work: Work | None) -> Picture:
    shot = scene.shot
    if target.output.is_plate and keeps_arrangement(target, shot):
        picture = shot.eyes[target.views[0]].load(frame)
        if work and isinstance(picture, Still) and len(made) == 1 and isinstance(made[target.views[0]], Patch):
            picture.reuse(lambda: cached_picture(work, ViewFrame(target.views[0], frame))[:])
        for view, parts in made.items():
            _retouch(picture, shot.eyes[view], parts)
        if len(made) == 1 or shot.layout or holds_views(shot.clips[0].path):
            return picture
    eyes = {view: _eye_picture(target, scene, view, frame, parts) for view, parts in made.items()}
    return _joined(eyes, target, shot) if len(eyes) == 2 else eyes[target.views[0]]


def compose(scene: Scene, target: Target, frame: int, made: FrameParts, work: Work | None = None) -> Picture:
    """A frame of the target. A plate starts from the source's own picture, and changes only what is patched.

    With `work`, a picture that a fill has put in the cache is not decoded again.
    """
    picture = _arranged(scene, target, frame, made, work)
    is_movie_of_stills = target.output.is_plate and not target.is_stills and is_still(scene.shot.clips[0].path)
    if is_movie_of_stills and isinstance(picture, Still) and target.layout != "anaglyph":
        return _for_movie(picture, scene.shot)
    return picture
