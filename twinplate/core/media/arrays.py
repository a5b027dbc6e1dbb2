"""Shots and masks that scripts hold as numpy arrays, stored as lossless stills."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.media.clip import check_length, check_size
from twinplate.core.media.naming import LEFT, MONO, RIGHT, Pattern, for_view
from twinplate.core.media.sequences import read_still
from twinplate.core.media.shot import Footage, Shot
from twinplate.core.media.still_writer import write_still
from twinplate.core.media.stills import Still


def pattern_in(folder: Path) -> str:
    return str(folder / "%V" / "####.tif")


def storable(array: np.ndarray) -> np.ndarray:
    """In a type that a still can hold. Other integers are taken for labels."""
    if array.dtype in (np.uint8, np.uint16):
        return array
    return array.astype(np.float32) if array.dtype.kind == "f" else (array > 0) * np.uint8(255)


def _write(eyes: np.ndarray, views: tuple[str, ...], frames: range, folder: Path) -> tuple[str, ...]:
    for view, pictures in zip(views, eyes, strict=True):
        for frame, pixels in zip(frames, pictures, strict=True):
            still = Still.of(storable(pixels))
            still.parts[0].spec.attribute("compression", "none")
            write_still(still, folder / view / f"{frame:04}.tif")
    return tuple(for_view(pattern_in(folder), view) for view in views)


def write_shot(frames: np.ndarray, folder: Path) -> Footage:
    """From (frames, height, width), with any channels last and any two eyes first. It starts at frame 0."""
    eyes = frames[None, ..., None] if frames.ndim == 3 else frames[None] if frames.ndim == 4 else frames
    shaped = eyes.ndim == 5 and eyes.size and len(eyes) <= 2 and eyes.shape[4] <= 4
    if not shaped or not (frames.dtype in (np.uint8, np.uint16) or frames.dtype.kind == "f"):
        raise Fault(
            "A shot must be uint8, uint16 or float with the shape ([2 eyes,] frames, height, width, channels), "
            f"not {frames.dtype} with the shape {frames.shape}."
        )
    check_size("The array", eyes.shape[3:1:-1])
    check_length("The array", eyes.shape[1])
    return Footage(_write(eyes, (LEFT, RIGHT) if len(eyes) == 2 else (MONO,), range(eyes.shape[1]), folder))


def write_masks(masks: np.ndarray, shot: Shot, folder: Path) -> str:
    """From ([2 eyes,] frames, height, width), or one (height, width) for every frame. Returns where they are."""
    whole = (len(shot.views), len(shot.frames), *shot.box.shape)
    if masks.shape not in (whole, whole[1:], whole[2:]):
        raise Fault(f"The masks have the shape {masks.shape}, but the shot needs {whole[len(shot.views) == 1 :]}.")
    if masks.ndim == 2:
        write_still(Still.of(storable(masks)[..., None]), folder / "mask.tif")
        return str(folder / "mask.tif")
    views = shot.views if masks.ndim == 4 else (MONO,)
    paths = _write(masks.reshape(-1, *whole[1:], 1), views, shot.frames, folder)
    return paths[0] if len(paths) == 1 else pattern_in(folder)


def like_shot(result: np.ndarray, shot: np.ndarray, frames: Sequence[int] | None) -> np.ndarray:
    """These frames in the shot's own type and shape. Doubles get back the bits that the stills did not hold."""
    result = result[..., 0] if shot.ndim == 3 else result
    if shot.dtype.itemsize <= 4:
        return result.astype(shot.dtype)
    given = shot if frames is None else shot.take(sorted(frames), axis=int(result.ndim == 5 == shot.ndim))
    return np.where(result == storable(given), given, result)


def read_frames(pattern: str, views: tuple[str, ...]) -> np.ndarray:
    """As ([2 eyes,] frames, height, width, channels)."""
    sequences = [Pattern.parse(for_view(pattern, view)) for view in views]
    eyes = np.array([[read_still(file).pixels() for file in one.files().values()] for one in sequences if one])
    return eyes if len(views) == 2 else eyes[0]
