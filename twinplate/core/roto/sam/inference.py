"""Running the model: on an accelerator while that has room, and otherwise on the CPU."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel
from transformers.utils import logging

from twinplate.core.errors import Fault
from twinplate.core.jobs.machine_limits import usable_cores
from twinplate.core.roto.sam.hub import Model
from twinplate.core.roto.sam.trail import SIDE, Clicks, Cue, Memory, Prediction, SamTrail

CPU = torch.device("cpu")
_MEAN = np.array((0.485, 0.456, 0.406), np.float32)
_SPREAD = np.array((0.229, 0.224, 0.225), np.float32)
_NO_MEMORY = "out of memory", "alloc_failed"
"""What errors say for it. Each device and each of its libraries raises another type."""

_lock = threading.Lock()
_exhausted: set[torch.device] = set()


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Where it is emulated, it is slower than float32 and some operations are missing."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == CPU and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@lru_cache(maxsize=1)
def _load(model: Model, device: torch.device) -> Any:
    folder = model.folder
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    torch.set_num_threads(usable_cores())  # It works for every worker.
    halves = has_bfloat16(device)
    try:
        config: Any = Sam2VideoConfig.from_pretrained(folder)
        config.image_size = config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [SIDE // 16] * 2
        dtype = torch.bfloat16 if halves else torch.float32
        attention = "eager" if halves and device == CPU else "sdpa"  # The fused kernel gains nothing from them.
        network: Any = Sam2VideoModel.from_pretrained(
            folder, config=config, dtype=dtype, attn_implementation=attention, use_safetensors=True
        )
    except Exception as error:  # Each layer of the library has errors of its own for a wrong or damaged file.
        raise Fault(f"{folder} is not a SAM 2.1 model, or is damaged: {str(error).splitlines()[0]}") from error
    return network.to(device)


def _tensor(network: Any, array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, device=network.device, dtype=network.dtype)


def _recall(network: Any, session: Any, trail: SamTrail) -> None:
    for index, memory in enumerate([trail.key, *trail.recent]):
        parts = {name: _tensor(network, getattr(memory, name)) for name in Memory.__struct_fields__}
        parts["maskmem_pos_enc"] = _tensor(network, trail.positions)
        place = index and index + trail.gap
        session.store_output(0, place, None, parts, not index)


def _run(network: Any, rgb: np.ndarray, cue: Cue) -> Prediction:
    session: Any = Sam2VideoInferenceSession(inference_device=network.device, dtype=network.dtype)
    outputs = session.output_dict_per_obj[session.obj_id_to_idx(0)]
    index = 0  # The key's.
    if isinstance(cue, SamTrail):
        _recall(network, session, cue)
        index = cue.gap + len(cue.recent) + 1
    elif isinstance(cue, Clicks):
        points = torch.tensor(cue.places, dtype=torch.float32)[None, None]
        session.add_point_inputs(0, 0, {"point_coords": points, "point_labels": torch.tensor([[cue.labels]])})
    else:
        session.add_mask_inputs(0, 0, _tensor(network, cue)[None, None])
    session.obj_with_new_inputs = [] if index else [0]
    pixels = _tensor(network, ((rgb / np.float32(255) - _MEAN) / _SPREAD).transpose(2, 0, 1))
    with torch.inference_mode():
        logits = network(session, frame_idx=index, frame=pixels).pred_masks[0, 0]
    kept = outputs["non_cond_frame_outputs" if index else "cond_frame_outputs"][index]
    memory = Memory(*(kept[name].half().cpu().numpy() for name in Memory.__struct_fields__))
    return Prediction(logits.float().cpu().numpy(), memory, kept["maskmem_pos_enc"].half().cpu().numpy())


def look(model: Model, rgb: np.ndarray, cue: Cue) -> Prediction:
    """At a (SIDE, SIDE, 3) uint8 crop. An accelerator that runs out of memory is not tried again."""
    with _lock:
        device = torch.accelerator.current_accelerator(check_available=True)
        if device and device not in _exhausted:
            try:
                return _run(_load(model, device), rgb, cue)
            except RuntimeError as error:
                if not any(words in str(error).lower() for words in _NO_MEMORY):
                    raise
                _exhausted.add(device)
        return _run(_load(model, CPU), rgb, cue)
