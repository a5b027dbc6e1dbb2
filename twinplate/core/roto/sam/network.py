"""Asking the model: about clicks to make a key, and from frame to frame.

It sees a crop that follows the object, which at 512 pixels is as sharp as the whole frame at 1024, and far quicker.
"""

import cv2
import numpy as np

from twinplate.core.geometry import Box, Matte, transform
from twinplate.core.jobs.hosting import hosted
from twinplate.core.roto.crops import Belief, Crop, Plate
from twinplate.core.roto.sam.hub import Model
from twinplate.core.roto.sam.trail import SIDE, Clicks, Cue, Prediction, SamTrail
from twinplate.core.roto.strokes import Prompt

MARGIN = 0.15
REMEMBERED = 4


def _infer(model: Model, rgb: np.ndarray, cue: Cue) -> Prediction:
    from twinplate.core.roto.sam import inference  # Only the host pays for torch.

    return inference.look(model, rgb, cue)


def _look(model: Model, plate: Plate, crop: Crop, cue: Cue) -> tuple[Belief, Prediction]:
    sight = hosted(_infer, model, plate.rgb(crop.box, crop.size), cue)
    odds = cv2.resize(sight.logits.clip(-12, 12) / 3, crop.size, interpolation=cv2.INTER_CUBIC)
    return Belief(crop, odds), sight


def load(model: Model) -> None:
    """Have the host pay now for torch, the weights and the first look, which take seconds."""
    hosted(_infer, model, np.zeros((SIDE, SIDE, 3), np.uint8), Clicks(np.zeros((1, 2)), [1]))


def _crop(box: Box) -> Crop:
    return Crop(box, (SIDE, SIDE))


def _room(box: Box, plate: Plate) -> Box:
    return box.grown(int(MARGIN * max(box.size)) + 16) & plate.box


def begun(model: Model, plate: Plate, matte: Matte) -> SamTrail:
    crop = _crop(_room(matte.box, plate))
    coverage = crop.of(matte)
    seen, sight = _look(model, plate, crop, coverage > coverage.max() / 2)
    return SamTrail(seen, crop.box, sight.positions, sight.memory, [])


def advanced(model: Model, trail: SamTrail, plate: Plate) -> SamTrail:
    seen, sight = _look(model, plate, _crop(trail.box), trail)
    if not (found := seen.box):  # It is hidden, and may come out anywhere.
        return SamTrail(seen, _room(trail.box, plate), trail.positions, trail.key, trail.recent, trail.gap)
    # The crop widens at once but narrows slowly, since what has gone behind something will be back.
    wanted = _room(found, plate)
    box = wanted | Box(*np.rint(0.8 * np.array(trail.box) + 0.2 * np.array(wanted)).astype(int).tolist())
    gap = min(trail.gap + (len(trail.recent) == REMEMBERED), 15 - REMEMBERED - 1)
    return SamTrail(seen, box, trail.positions, trail.key, [*trail.recent, sight.memory][-REMEMBERED:], gap)


def prompted(model: Model, plate: Plate, prompt: Prompt) -> Belief:
    """What clicks and a box point at. A second look, closer in, finds the edge."""
    places = np.array([*(prompt.box.corners[::2] if prompt.box else ()), *prompt.on, *prompt.off], float)
    labels = [2, 3] * bool(prompt.box) + [1] * len(prompt.on) + [0] * len(prompt.off)

    def look(box: Box, places: np.ndarray, labels: list[int]) -> Belief:
        crop = _crop(box)
        seen, _ = _look(model, plate, crop, Clicks(transform(np.linalg.inv(crop.to_frame), places), labels))
        return seen

    if prompt.box:
        return look(_room(Box.around(places), plate), places, labels)
    first = look(plate.box, places, labels)
    if not (found := first.box):
        return first
    return look(_room(found | Box.around(places), plate), np.vstack([found.corners[::2], places]), [2, 3, *labels])
