"""Everything that the artist decided. It never changes: an edit makes a new one."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

from twinplate.core.document.masks import Layer, Mask
from twinplate.core.media.layouts import Layout
from twinplate.core.media.mask_files import MaskFile
from twinplate.core.media.shot import Footage
from twinplate.core.roto.sam.hub import DEFAULT_MODEL
from twinplate.core.roto.splines import Point
from twinplate.core.segment.clusters import Affinity, Clusters
from twinplate.core.stabilise.settings import Stabilisation

Engine = Literal["auto", "exemplar", "planar"]
Deliverable = Literal["plate", "matte", "patch", "invented", "preview", "stabilised"]
Codec = Literal["prores", "ffv1", "h264", "hevc", "vp9", "mjpeg", "png", "v210"]
OutputLayout = Layout | Literal["anaglyph"]


class ImportedMask(Layer, frozen=True, kw_only=True, tag="imported"):
    """A mask that was made elsewhere."""

    files: tuple[MaskFile, ...]


class MoverMask(Layer, frozen=True, kw_only=True, tag="movers"):
    """Whatever moves against the background."""


AnyMask = Mask | ImportedMask | MoverMask


class Clone(Struct, frozen=True, forbid_unknown_fields=True):
    """A stroke of the clone brush."""

    points: Annotated[tuple[Point, ...], Meta(min_length=1)]
    radius: Annotated[float, Meta(ge=0, le=5000)]
    source: Point
    """Where its pixels come from, against where they go."""


class Lock(Struct, frozen=True, forbid_unknown_fields=True):
    """A fill that the artist has approved. It is kept in a folder of the project's own, under its digest."""

    view: str
    frame: int
    folder: str
    digest: Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]


class CleanFrame(Struct, frozen=True, forbid_unknown_fields=True):
    """A picture that the artist has painted clean."""

    view: str
    frame: int
    path: str
    clones: tuple[Clone, ...] = ()
    """Touch-ups, which leave the file as it is."""


class Fill(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    engine: Engine = "auto"
    iterations: Annotated[int, Meta(ge=1, le=2)] = 1
    """Of the planar engine."""
    sources: tuple[int, int] | None = None
    """The first and last frames that pixels may be taken from."""
    clean_frames: tuple[CleanFrame, ...] = ()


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

    @property
    def is_plate(self) -> bool:
        """Whether it is the footage itself, which keeps its format, sound and metadata."""
        return self.what in ("plate", "stabilised")


class Look(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How the viewer shows the footage, by OpenColorIO's names. What is None is chosen from the footage."""

    colour_space: str | None = None
    view: str | None = None


class Project(Struct, frozen=True, forbid_unknown_fields=True):
    footage: Footage
    fill: Fill = Fill()
    affinity: Affinity = "auto"
    look: Look = Look()
    outputs: tuple[Output, ...] = ()
    masks: tuple[AnyMask, ...] = ()
    clusters: Clusters | None = None
    locks: tuple[Lock, ...] = ()
    sam_model: str = DEFAULT_MODEL
    """A name on the Hugging Face hub, or a folder."""
    stabilisation: Stabilisation | None = None

    @property
    def mask_files(self) -> list[MaskFile]:
        return [file for mask in self.masks if isinstance(mask, ImportedMask) for file in mask.files]
