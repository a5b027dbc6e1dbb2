"""A project's Bézier shapes for other tools, as one stack that gives the project's matte."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.model import Project
from twinplate.core.document.shape_files import files_by_view, stage_of
from twinplate.core.errors import Fault, notices
from twinplate.core.export.targets import mask_words, refuse_to_replace_sources, safe_names
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import transform
from twinplate.core.media.naming import listed
from twinplate.core.media.shot import Shot
from twinplate.core.roto.splines import PLAIN, WIDEST, Spline, Style, Timing
from twinplate.core.shapes import editing
from twinplate.core.shapes.formats.files import check_takes_shapes, write_drawing
from twinplate.core.shapes.formats.layers import Keyed, Layer, flipped

_STACKING = ("avoid", "remove", "keep", "matte")
"""Roles, from the bottom up: what is kept cuts what is removed, and not what is only a matte."""
_BACKDROP_MARGIN = 8
"""Pixels by which the white behind an inverted mask reaches past the frame."""


def _timings(mask: DrawnMask, spline: Spline, view: str, frames: range) -> dict[int, Timing]:
    """The artist's keys among these frames. Where an end of them cuts a span, keys keep what is left of it."""
    poses = mask.poses_for(spline, view)
    own: dict[int, Timing] = {pose.frame: "hold" if mask.anchor == "screen" else pose.timing for pose in poses}
    kept = {frame: timing for frame, timing in own.items() if frame in frames}
    for start, end in itertools.pairwise(own):
        left = range(max(start, frames[0]), min(end, frames[-1]) + 1)
        if left and len(left) <= end - start:
            is_eased = own[start] == "ease"
            for frame in left if is_eased else (left[0], left[-1]):
                if frame != end:
                    kept[frame] = "linear" if is_eased else own[start]
    return dict(sorted(kept.items())) or {frames[0]: "linear"}


def _lifetime(alive: range, shot: Shot) -> tuple[int, int] | None:
    return None if alive == shot.frames else (alive[0], alive[-1])


def _alive(mask: DrawnMask, spline: Spline, frames: range) -> range:
    first, last = spline.lifetime or (frames[0], frames[-1])
    alive = mask.frames_within(frames)
    return range(max(first, alive.start), min(last + 1, alive.stop))


def _finished(mask: DrawnMask, style: Style, knots: np.ndarray) -> tuple[Style, np.ndarray]:
    """A shape's style and (keys, knots, 4, 2), with the mask's Grow and Feather."""
    way = 1 if style.holdout == style.invert else -1
    style = replace(style, feather=float(np.clip(style.feather + way * mask.feather, -WIDEST, WIDEST)))
    if not style.closed:
        return replace(style, width=float(np.clip(style.width + 2 * way * mask.grow, 0, WIDEST))), knots
    return style, np.array([editing.grown(key, way * mask.grow) for key in knots]) if mask.grow else knots


def _layer(mask: DrawnMask, shapes: dict[str, Spline], view: str, shot: Shot, frames: range) -> Layer:
    """Of shapes that ride on one motion. Its plane is the picture of the first key, where they are easiest to edit."""
    timings = {name: _timings(mask, spline, view, frames) for name, spline in shapes.items()}
    lives = {name: _alive(mask, spline, frames) for name, spline in shapes.items()}
    keyed = [frame for keys in timings.values() for frame in keys]
    shown = [frame for alive in lives.values() for frame in (alive.start - 1, alive.stop)]  # Blur reads a frame more.
    span = range(max(min(keyed + shown), frames[0]), min(max(keyed + shown), frames[-1]) + 1)
    rider = next(iter(shapes.values()))
    poses = np.array([mask.shape_between(rider, ViewFrame(view, min(keyed)), ViewFrame(view, one)) for one in span])
    poses /= poses[:, 2:, 2:]
    layer = Layer(mask.name, [], span, poses, hidden=mask.role == "avoid")
    for name, spline in shapes.items():
        keys = timings[name]
        style, knots = _finished(
            mask, spline.style, np.array([mask.knots(spline, ViewFrame(view, one)) for one in keys])
        )
        flat = [transform(np.linalg.inv(poses[frame - span[0]]), key) for frame, key in zip(keys, knots, strict=True)]
        lifetime = _lifetime(lives[name], shot)
        layer.shapes.append(Keyed(name, style, lifetime, tuple(keys), tuple(keys.values()), np.array(flat)))
    return layer


def _backdrop(mask: DrawnMask, word: str, shot: Shot, frames: range) -> Layer:
    alive = mask.frames_within(frames)
    white = editing.polygon(shot.box.grown(_BACKDROP_MARGIN).corners)
    shape = Keyed(f"{word}_inverse", PLAIN, _lifetime(alive, shot), (alive[0],), ("linear",), white[None])
    return Layer(word, [shape], alive[:1], np.eye(3)[None], hidden=mask.role == "avoid")


def _can_invert_itself(mask: DrawnMask, shapes: list[Spline], frames: range) -> bool:
    if len(shapes) != 1:
        return False
    style = shapes[0].style
    return not style.holdout and style.opacity == 100 and _alive(mask, shapes[0], frames) == mask.frames_within(frames)


def _layers(mask: DrawnMask, word: str, view: str, shot: Shot, frames: range) -> list[Layer]:
    """Those that give one mask's own matte. To invert several shapes, they are cut out of a white backdrop."""
    if not (mask.frames_within(frames) and mask.is_in_view(view)):
        return []
    shapes = [one for one in mask.splines if mask.poses_for(one, view) and _alive(mask, one, frames)]
    layers = []
    if mask.invert and _can_invert_itself(mask, shapes, frames):
        shapes = [replace(one, style=replace(one.style, invert=not one.style.invert)) for one in shapes]
    elif mask.invert:
        shapes = flipped(shapes)
        layers.append(_backdrop(mask, word, shot, frames))

    def motion(named: tuple[str, Spline]) -> tuple[int, bytes]:
        own = named[1].motion or mask.motion
        return own.first, own.poses.tobytes()

    names = safe_names([one.name or f"{word}_{number}" for number, one in enumerate(shapes, 1)])
    runs = itertools.groupby(zip(names, shapes, strict=True), motion)
    return layers + [_layer(mask, dict(run), view, shot, frames) for _, run in runs]


def _cuts(layers: list[Layer]) -> bool:
    return any(shape.style.holdout for layer in layers for shape in layer.shapes)


def _stacked(project: Project, view: str, shot: Shot, frames: range, entangled: set[str]) -> Iterator[Layer]:
    """All masks in one eye. Those whose own holdouts reach the masks below them are named in `entangled`."""
    words = mask_words(project)
    masks = [mask for mask in project.masks_of(DrawnMask) if mask.splines]
    own = {mask.id: _layers(mask, words[mask.id], view, shot, frames) for mask in masks}
    is_lowest = True
    for mask in sorted(masks, key=lambda one: (_STACKING.index(one.role), not _cuts(own[one.id]))):
        layers = own[mask.id]
        if _cuts(layers) and (mask.role == "keep" or not is_lowest):
            entangled.add(mask.name)
        is_lowest &= mask.role == "avoid" or not layers
        for layer in layers:
            yield replace(
                layer, name=words[mask.id], shapes=flipped(layer.shapes) if mask.role == "keep" else layer.shapes
            )


def _named_apart(layers: list[Layer]) -> list[Layer]:
    return [replace(one, name=name) for one, name in zip(layers, safe_names([one.name for one in layers]), strict=True)]


def _warn_of_losses(project: Project, path: str | Path, entangled: set[str]) -> None:
    drawn = project.masks_of(DrawnMask)
    if others := [mask.name for mask in project.masks if not isinstance(mask, DrawnMask) or mask.keys]:
        notices.warning(f"{path} holds only shapes, and so lacks the pixels of {listed(others)}. Trace them first.")
    if entangled:
        notices.warning(
            f"In {path}, what is cut out of {listed(sorted(entangled))} also acts on the other masks where they "
            "overlap, since all shapes are in one stack. Export them apart if that shows."
        )
    soft = (pose.feather for mask in drawn for spline in mask.splines for pose in spline.poses)
    if Path(path).suffix.lower() == ".fxs" and any(soft):
        notices.warning(f"Silhouette will not see the feather of single points in {path}. Nuke's .nk carries it.")


def write_shapes(
    project: Project, shot: Shot, path: str | Path, frames: Sequence[int] | None = None, inputs: Sequence[Path] = ()
) -> None:
    """The suffix chooses the format. They live from the first of `frames` to the last. `inputs` are never replaced."""
    check_takes_shapes(path)
    files = files_by_view(path, shot)
    refuse_to_replace_sources(list(files.values()), project, shot, inputs)
    span = range(min(frames), max(frames) + 1) if frames else shot.frames
    entangled: set[str] = set()
    drawing = {view: _named_apart(list(_stacked(project, view, shot, span, entangled))) for view in shot.views}
    if not any(drawing.values()):
        raise Fault(f"There are no Bézier shapes to write to {path}. Trace a mask to get some.")
    _warn_of_losses(project, path, entangled)
    for view, file in files.items():
        write_drawing({view: drawing[view]} if view else drawing, stage_of(shot), span, file)
