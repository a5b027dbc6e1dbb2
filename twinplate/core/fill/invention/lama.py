"""LaMa (Suvorov et al., 2022) as the inventor's guide: finding the network, fetching it, and running it."""

import threading
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from twinplate.core.downloads import downloaded, fetch
from twinplate.core.errors import Fault
from twinplate.core.files import reporting, stamp
from twinplate.core.fill.invention.guide import Gap, Guide
from twinplate.core.media.pixels import colour_of, to_rgb, with_channels

OWN = "own"
LAMA = "lama"
SUFFIX = ".onnx"
"""An inventor is one of those two names, or else the path of a LaMa network in such a file."""
REPOSITORY = "opencv/inpainting_lama"
FILE = "inpainting_lama_2025jan.onnx"
QUESTION = f"Download {REPOSITORY} from huggingface.co? It is about 100 MB."
SIDE = 512
"""Pixels. The network takes an RGB `image` from 0 to 1 and a `mask` of this size, and gives RGB from 0 to 255."""

_running = threading.Lock()
"""A loaded network holds its inputs, so threads take turns."""


def is_file(inventor: str) -> bool:
    return inventor.lower().endswith(SUFFIX)


def is_inventor(word: str) -> bool:
    return word in (OWN, LAMA) or is_file(word)


def _downloaded() -> Path | None:
    if not find_spec("huggingface_hub"):
        raise Fault("To fetch LaMa, run `pip install '.[lama]'` in Twinplate's folder. Or give its .onnx file.")
    return downloaded(REPOSITORY, FILE)


def needs_download(inventor: str) -> bool:
    return inventor == LAMA and not _downloaded()


def download() -> None:
    fetch(REPOSITORY, FILE)


class Network(NamedTuple):
    """One that is on this machine."""

    path: str
    version: str

    @classmethod
    def of(cls, inventor: str) -> Network | None:
        """None for Twinplate's own inventor."""
        if inventor == OWN:
            return None
        if not (file := Path(inventor) if is_file(inventor) else _downloaded()):
            raise Fault("LaMa has not been downloaded. Add --download, or choose it in the window's Fill panel.")
        if not file.is_file():
            raise Fault(f"The inventor's network {file} is missing.")
        return cls(str(file), stamp(file))

    def _run(self, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
        try:
            with _running:
                net = _loaded(self)
                net.setInput(np.ascontiguousarray(image.transpose(2, 0, 1)[None]), "image")
                net.setInput(mask[None, None], "mask")
                output = net.forward().copy()
        except cv2.error as error:
            raise Fault(f"{self.path} is not a LaMa network in ONNX form, with the inputs image and mask.") from error
        if output.shape != (1, 3, SIDE, SIDE) or not np.isfinite(output).all():
            raise Fault(f"{self.path} is not a LaMa network: it does not give a picture of {SIDE}x{SIDE} pixels.")
        return output[0].transpose(1, 2, 0) / np.float32(255)

    def try_out(self) -> None:
        """Raise a `Fault` now, and not in the middle of a job, if it is no LaMa."""
        self._run(np.zeros((SIDE, SIDE, 3), np.float32), np.zeros((SIDE, SIDE), np.float32))

    def guide(self, whole: Gap, check: Callable[[], None]) -> Guide:
        """The picture keeps its shape, and is mirrored to fill the network's square."""
        gap = whole.reduced(whole.reach / (SIDE - 0.5))
        height, width = gap.hole.shape
        padding = (0, SIDE - height), (0, SIDE - width)
        image = np.pad(to_rgb(gap.values).clip(0, 1) * gap.known[..., None], (*padding, (0, 0)), "symmetric")
        mask = np.pad(~gap.known, padding, "symmetric").astype(np.float32)
        check()
        made = np.ascontiguousarray(self._run(image, mask)[:height, :width])
        values = Guide.smooth(gap).values
        colour_of(values)[:] = colour_of(with_channels(made, values.shape[2]))
        return Guide(values, np.ones(gap.hole.shape, np.float32)).fitted_to(whole)


@lru_cache(maxsize=1)
def _loaded(network: Network) -> cv2.dnn.Net:
    """From bytes, so that any name will do, and the file can point to no other."""
    file = Path(network.path)
    with reporting("read", file):
        return cv2.dnn.readNetFromONNX(np.fromfile(file, np.uint8))
