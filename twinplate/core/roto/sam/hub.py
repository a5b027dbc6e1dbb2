"""Whether the model can run here, and fetching it."""

import hashlib
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import xxhash

from twinplate.core.downloads import downloaded, fetch
from twinplate.core.errors import Fault
from twinplate.core.files import reporting, stamp
from twinplate.core.jobs.version import library_version

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
HOW_TO_INSTALL = "SAM 2.1 is not installed. In Twinplate's folder, run `scripts/setup sam`, or `pip install '.[sam]'`."
_FILES = ["config.json", "model.safetensors"]
"""Safetensors hold numbers alone, so a model from anywhere can run no code."""
_LIBRARIES = "torch", "transformers"


class Model(NamedTuple):
    """One that is on this machine."""

    folder: str
    version: tuple[str | None, ...]
    """The hashes of its files and the versions of what runs it: all that decides its answers."""


def is_installed() -> bool:
    return all(map(find_spec, _LIBRARIES))


def folder_of(model: str) -> Path | None:
    """Where a model lies on this machine, given a folder or its name on the Hugging Face hub."""
    if not is_installed():
        raise Fault(HOW_TO_INSTALL)
    from huggingface_hub.errors import HFValidationError

    if Path(model).is_dir():
        if missing := [name for name in _FILES if not Path(model, name).is_file()]:
            raise Fault(f"{model} is not a SAM 2.1 model: it has no {missing[0]}.")
        return Path(model)
    try:
        found = [file for name in _FILES if (file := downloaded(model, name))]
    except HFValidationError as error:
        raise Fault(f"The model {model} is neither a folder nor a name such as {DEFAULT_MODEL}.") from error
    return found[0].parent if len(found) == len(_FILES) else None


@lru_cache(maxsize=4)
def _content_hash(file: Path, file_stamp: str) -> str:
    with reporting("read", file), file.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


def require(model: str) -> Model:
    if not (folder := folder_of(model)):
        raise Fault(f"The model {model} has not been downloaded. The window and `twinplate roto` offer to fetch it.")
    hashes = [_content_hash(folder / name, stamp(folder / name)) for name in _FILES]
    return Model(str(folder), (*hashes, *map(library_version, _LIBRARIES)))


def question(model: str) -> str:
    return f"Download {model} from huggingface.co?" + (" It is about 150 MB." if model == DEFAULT_MODEL else "")


def download(model: str) -> None:
    """Only ever on the user's word."""
    fetch(model, *_FILES)
