"""Tracks in .npz files."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from twinplate.core.errors import Fault
from twinplate.core.files import atomic, reporting
from twinplate.core.motion.tracks import Tracks


def write_tracks(tracks: Tracks, path: Path) -> None:
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez(file, **{name: getattr(tracks, name) for name in Tracks.__struct_fields__})


def read_tracks(path: Path) -> Tracks:
    """Our own ragged form, or a file that has only `xy`."""
    try:
        with reporting("read", path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            if set(Tracks.__struct_fields__) <= set(arrays):
                return Tracks(**{name: arrays[name] for name in Tracks.__struct_fields__})
            if "xy" not in arrays:
                raise ValueError(f"it has no array called xy, only {', '.join(arrays) or 'nothing'}")
            return Tracks.from_dense(arrays["xy"])
    except (ValueError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise Fault(f"{path} is not a tracks file: {error}.") from error
