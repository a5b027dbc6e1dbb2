"""Shots and masks that scripts hold as numpy arrays, stored as lossless stills."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.media.clip import check_length, check_size
from twinplate.core.media.naming import LEFT, MONO, RIGHT
from twinplate.core.media.patterns import for_view
from twinplate.core.media.pixels import with_channels
from twinplate.core.media.shot import Footage, Shot
from twinplate.core.media.still.picture import Still
from twinplate.core.media.still.sequences import ImageSequence
from twinplate.core.media.still.writer import write_still


def pattern_in(folder: Path) -> str:
    return str(folder / "%V" / "####.tif")


def storable(array: np.ndarray) -> np.ndarray:
    """In a type that a still can hold. Other integers are taken for labels."""
    if array.dtype in (np.uint8, np.uint16):
        return array
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    return (array > 0) * np.uint8(255)


def _write(eyes: np.ndarray, views: tuple[str, ...], frames: range, folder: Path) -> tuple[str, ...]:
    for view, pictures in zip(views, eyes, strict=True):
        for frame, pixels in zip(frames, pictures, strict=True):
            still = Still.of(storable(pixels))
            still.parts[0].spec.attribute("compression", "none")
            write_still(still, folder / view / f"{frame:04}.tif")
    return tuple(for_view(pattern_in(folder), view) for view in views)


def _with_every_axis(frames: np.ndarray) -> np.ndarray:
    """As (eyes, frames, height, width, channels), if it has the shape of a shot."""
    if frames.ndim == 3:
        frames = frames[..., None]
    return frames[None] if frames.ndim == 4 else frames


def write_shot(frames: np.ndarray, folder: Path) -> Footage:
    """From (frames, height, width), with any channels last and any two eyes first. It starts at frame 0."""
    eyes = _with_every_axis(frames)
    is_shaped = eyes.ndim == 5 and eyes.size and len(eyes) <= 2 and eyes.shape[-1] <= 4
    is_typed = frames.dtype in (np.uint8, np.uint16) or frames.dtype.kind == "f"
    if not (is_shaped and is_typed):
        raise Fault(
            "A shot must be uint8, uint16 or float with the shape ([2 eyes,] frames, height, width, channels), "
            f"not {frames.dtype} with the shape {frames.shape}."
        )
    eye_count, length, height, width, _ = eyes.shape
    check_size("The array", (width, height))
    check_length("The array", length)
    views = (LEFT, RIGHT) if eye_count == 2 else (MONO,)
    return Footage(_write(eyes, views, range(length), folder))


def write_masks(masks: np.ndarray, shot: Shot, folder: Path) -> str:
    """From ([2 eyes,] frames, height, width), or one (height, width) for every frame. Returns where they are."""
    one_eye = (len(shot.frames), *shot.box.shape)
    every_eye = (len(shot.views), *one_eye)
    if masks.shape not in (every_eye, one_eye, shot.box.shape):
        needed = one_eye if len(shot.views) == 1 else every_eye
        raise Fault(f"The masks have the shape {masks.shape}, but the shot needs {needed}.")
    if masks.ndim == 2:
        write_still(Still.of(storable(masks)[..., None]), folder / "mask.tif")
        return str(folder / "mask.tif")
    views = shot.views if masks.ndim == 4 else (MONO,)
    paths = _write(masks.reshape(-1, *one_eye, 1), views, shot.frames, folder)
    return paths[0] if len(paths) == 1 else pattern_in(folder)


def like_shot(result: np.ndarray, shot: np.ndarray, frames: Sequence[int] | None) -> np.ndarray:
    """These frames in the shot's own type and shape. Doubles get back the bits that the stills did not hold."""
    result = result[..., 0] if shot.ndim == 3 else result
    if shot.dtype.itemsize <= 4:
        return result.astype(shot.dtype)
    frame_axis = 1 if result.ndim == shot.ndim == 5 else 0
    given = shot if frames is None else shot.take(sorted(frames), axis=frame_axis)
    return np.where(result == storable(given), given, result)


def read_frames(pattern: str, views: tuple[str, ...]) -> np.ndarray:
    """As ([2 eyes,] frames, height, width, channels)."""
    clips = [ImageSequence(for_view(pattern, view)) for view in views]
    channels = clips[0].format.channels
    eyes = np.array([[with_channels(clip.load(frame).pixels(), channels) for frame in clip.frames] for clip in clips])
    return eyes if len(views) == 2 else eyes[0]
