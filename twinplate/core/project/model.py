"""Everything that the artist decided. It never changes: an edit makes a new one."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from twinplate.core.media.layouts import Layout
from twinplate.core.media.mask_files import MaskFile
from twinplate.core.media.shot import Footage
from twinplate.core.roto.masks import Grow, Mask
from twinplate.core.segment.clusters import Affinity, Clusters

Engine = Literal["auto"]
Deliverable = Literal["plate", "matte", "patch", "invented", "preview"]
Codec = Literal["prores", "ffv1", "h264", "hevc", "vp9", "mjpeg"]
OutputLayout = Layout | Literal["anaglyph"]


class ImportedMask(Struct, frozen=True, forbid_unknown_fields=True):
    """A mask that was made elsewhere."""

    name: str
    files: tuple[MaskFile, ...]
    invert: bool = False
    grow: Grow = 0


class Output(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One thing to export. What is None is kept as the source has it."""

    path: str
    what: Deliverable = "plate"
    layout: OutputLayout | None = None
    codec: Codec | None = None
    hard: bool = False
    """Mattes are black or white, with no soft edge."""
    separate: bool = False
    """One matte for each mask: in files of their own, or as the layers of an EXR."""


class Look(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How the viewer shows the footage, by OpenColorIO's names. What is None is chosen from the footage."""

    colour_space: str | None = None
    view: str | None = None


class Project(Struct, frozen=True, forbid_unknown_fields=True):
    footage: Footage
    engine: Engine = "auto"
    affinity: Affinity = "auto"
    look: Look = Look()
    outputs: tuple[Output, ...] = ()
    masks: tuple[Mask, ...] = ()
    imported: tuple[ImportedMask, ...] = ()
    clusters: Clusters | None = None

    @property
    def all_masks(self) -> tuple[Mask | ImportedMask, ...]:
        return self.masks + self.imported

    def with_masks(self, masks: list[Mask | ImportedMask]) -> Project:
        painted = tuple(mask for mask in masks if isinstance(mask, Mask))
        return replace(self, masks=painted, imported=tuple(m for m in masks if isinstance(m, ImportedMask)))
