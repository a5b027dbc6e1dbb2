"""Rotoscoping and clean plates for stereo and mono footage.

The names here are the public API. Each loads when it is first used, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from twinplate.api import (
        Fault,
        Output,
        Project,
        Runner,
        Shot,
        Tracks,
        background,
        clean,
        cluster,
        compare,
        download_model,
        export_motion,
        export_shapes,
        load_project,
        mattes,
        open_shot,
        patch,
        remove,
        render,
        roto,
        save_project,
        stabilise,
        track,
    )

__all__ = ["Fault", "Output", "Project", "Runner", "Shot", "Tracks", "background", "clean", "cluster", "compare"]
__all__ += ["download_model", "export_motion", "export_shapes", "mattes"]
__all__ += ["load_project", "open_shot", "patch", "remove", "render", "roto", "save_project", "stabilise", "track"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'twinplate' has no attribute {name!r}")
    return getattr(import_module("twinplate.api"), name)
