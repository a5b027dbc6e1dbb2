"""Running the model: on clicks to make a key, and from frame to frame.

It sees a crop that follows the object, which at 512 pixels is as sharp as the whole frame at 1024, and far quicker.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import torch
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel
from transformers.utils import logging

from twinplate.core.errors import Fault
from twinplate.core.geometry import Box, Matte, transform
from twinplate.core.roto.crops import Belief, Crop, Plate
from twinplate.core.roto.sam.hub import Model
from twinplate.core.roto.sam.trail import Memory, SamTrail
from twinplate.core.roto.strokes import Prompt

SIDE = 512
MARGIN = 0.15
REMEMBERED = 4
_MEAN, _SPREAD = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], np.float32)


@lru_cache(maxsize=1)
def _load(model: Model) -> Any:
    folder = model.folder
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    halves = device.type == "cuda" or (device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"))
    try:
        config: Any = Sam2VideoConfig.from_pretrained(folder)
        config.image_size = config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [SIDE // 16] * 2
        dtype = torch.bfloat16 if halves else torch.float32
        attention = "eager" if halves and device.type == "cpu" else "sdpa"  # The fused kernel gains nothing from them.
        network: Any = Sam2VideoModel.from_pretrained(
            folder, config=config, dtype=dtype, attn_implementation=attention, use_safetensors=True
        )
    except Exception as error:  # Each layer of the library has errors of its own for a wrong or damaged file.
        raise Fault(f"{folder} is not a SAM 2.1 model, or is damaged: {str(error).splitlines()[0]}") from error
    return network.to(device)


class _Glance:
    """The model, about to look at one box of one frame."""

    def __init__(self, model: Model, plate: Plate, box: Box) -> None:
        self._network = _load(model)
        self.crop = Crop(box, (SIDE, SIDE))
        self._pixels = self.tensor(
            ((plate.rgb(box, self.crop.size) / np.float32(255) - _MEAN) / _SPREAD).transpose(2, 0, 1)
        )
        self.session: Any = Sam2VideoInferenceSession(inference_device=self._network.device, dtype=self._network.dtype)
        self._outputs = self.session.output_dict_per_obj[self.session.obj_id_to_idx(0)]

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, device=self._network.device, dtype=self._network.dtype)

    def recall(self, trail: SamTrail) -> None:
        for index, memory in enumerate([trail.key, *trail.recent]):
            parts = {name: self.tensor(getattr(memory, name)) for name in Memory.__struct_fields__}
            place = index and index + trail.gap
            self.session.store_output(
                0, place, None, parts | {"maskmem_pos_enc": self.tensor(trail.positions)}, not index
            )

    def look(self, index: int) -> tuple[Belief, Memory, np.ndarray]:
        """As the frame at this index, where 0 is the key. Also returns the encoding of positions."""
        self.session.obj_with_new_inputs = [] if index else [0]
        with torch.inference_mode():
            logits = self._network(self.session, frame_idx=index, frame=self._pixels).pred_masks[0, 0]
        kept = self._outputs["non_cond_frame_outputs" if index else "cond_frame_outputs"][index]
        features, pointer, positions = (
            kept[name].half().cpu().numpy() for name in (*Memory.__struct_fields__, "maskmem_pos_enc")
        )
        odds = cv2.resize(logits.float().cpu().numpy().clip(-12, 12) / 3, self.crop.size, interpolation=cv2.INTER_CUBIC)
        return Belief(self.crop, odds), Memory(features, pointer), positions


def _room(box: Box, plate: Plate) -> Box:
    return box.grown(int(MARGIN * max(box.size)) + 16) & plate.box


def begun(model: Model, plate: Plate, matte: Matte) -> SamTrail:
    glance = _Glance(model, plate, _room(matte.box, plate))
    coverage = glance.crop.of(matte)
    glance.session.add_mask_inputs(0, 0, glance.tensor(coverage > coverage.max() / 2)[None, None])
    seen, memory, positions = glance.look(0)
    return SamTrail(seen, glance.crop.box, positions, memory, [])


def advanced(model: Model, trail: SamTrail, plate: Plate) -> SamTrail:
    glance = _Glance(model, plate, trail.box)
    glance.recall(trail)
    seen, memory, _ = glance.look(trail.gap + len(trail.recent) + 1)
    if not (found := seen.box):  # It is hidden, and may come out anywhere.
        return SamTrail(seen, _room(trail.box, plate), trail.positions, trail.key, trail.recent, trail.gap)
    # The crop widens at once but narrows slowly, since what has gone behind something will be back.
    wanted = _room(found, plate)
    box = wanted | Box(*np.rint(0.8 * np.array(trail.box) + 0.2 * np.array(wanted)).astype(int).tolist())
    gap = min(trail.gap + (len(trail.recent) == REMEMBERED), 15 - REMEMBERED - 1)
    return SamTrail(seen, box, trail.positions, trail.key, [*trail.recent, memory][-REMEMBERED:], gap)


def prompted(model: Model, plate: Plate, prompt: Prompt) -> Belief:
    """What clicks and a box point at. A second look, closer in, finds the edge."""
    places = np.array([*(prompt.box.corners[::2] if prompt.box else ()), *prompt.on, *prompt.off], float)
    labels = [2, 3] * bool(prompt.box) + [1] * len(prompt.on) + [0] * len(prompt.off)

    def look(box: Box, places: np.ndarray, labels: list[int]) -> Belief:
        glance = _Glance(model, plate, box)
        points = torch.tensor(transform(np.linalg.inv(glance.crop.to_frame), places), dtype=torch.float32)[None, None]
        glance.session.add_point_inputs(0, 0, {"point_coords": points, "point_labels": torch.tensor([[labels]])})
        return glance.look(0)[0]

    if prompt.box:
        return look(_room(Box.around(places), plate), places, labels)
    first = look(plate.box, places, labels)
    if not (found := first.box):
        return first
    return look(_room(found | Box.around(places), plate), np.vstack([found.corners[::2], places]), [2, 3, *labels])
