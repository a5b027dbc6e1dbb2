"""Everything that the artist decided. It never changes: an edit makes a new one."""

from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from twinplate.core.document.computed_masks import DerivedMask, ImportedMask, MoverMask
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.effect_masks import EffectMask, effects_of
from twinplate.core.document.masks import Mask, check_engine
from twinplate.core.extent import ViewFrame
from twinplate.core.fill.invention import lama
from twinplate.core.media.layouts import Layout
from twinplate.core.media.masks.files import MaskFile
from twinplate.core.media.shot import Footage
from twinplate.core.paint.strokes import PaintStroke
from twinplate.core.roto.sam.hub import DEFAULT_MODEL
from twinplate.core.segment.clusters import Affinity, Clusters
from twinplate.core.stabilise.settings import Stabilisation

Deliverable = Literal["plate", "matte", "patch", "invented", "preview", "stabilised", "effects", "object"]
Codec = Literal["prores", "ffv1", "h264", "hevc", "vp9", "mjpeg", "png", "v210"]
OutputLayout = Layout | Literal["anaglyph"]


AnyMask = DrawnMask | ImportedMask | MoverMask | DerivedMask | EffectMask


class Lock(Struct, frozen=True, forbid_unknown_fields=True):
    """A fill that the artist has approved. It is kept in a folder of the project's own, under its digest."""

    view: str
    frame: int
    folder: str
    digest: Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]

    @property
    def at(self) -> ViewFrame:
        return ViewFrame(self.view, self.frame)


class CleanFrame(Struct, frozen=True, forbid_unknown_fields=True):
    """A picture that the artist has painted clean."""

    view: str
    frame: int
    path: str
    strokes: tuple[PaintStroke, ...] = ()
    """They leave the file as it is."""

    @property
    def at(self) -> ViewFrame:
        return ViewFrame(self.view, self.frame)


class Retouch(Struct, frozen=True, forbid_unknown_fields=True):
    """Paint that lies over one finished picture, and reaches no other."""

    view: str
    frame: int
    strokes: tuple[PaintStroke, ...]

    @property
    def at(self) -> ViewFrame:
        return ViewFrame(self.view, self.frame)


class Fill(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    engine: str = "auto"
    """A name in `ENGINES`."""
    iterations: Annotated[int, Meta(ge=1, le=2)] = 1
    """Of an engine that has several passes."""
    sources: tuple[int, int] | None = None
    """The first and last frames that pixels may be taken from."""
    clean_frames: tuple[CleanFrame, ...] = ()
    retouches: tuple[Retouch, ...] = ()
    inventor: str = lama.OWN
    """Or `lama.LAMA`, or the path of such a network. It serves the automatic engine, patches and the heal brush."""

    def __post_init__(self) -> None:
        check_engine(self.engine)
        if not lama.is_inventor(self.inventor):
            raise ValueError(f"the inventor is {self.inventor!r}, and not own, lama or an .onnx file")

    def with_paths(self, change: Callable[[str], str]) -> Fill:
        return replace(
            self,
            clean_frames=tuple(replace(one, path=change(one.path)) for one in self.clean_frames),
            inventor=change(self.inventor) if lama.is_file(self.inventor) else self.inventor,
        )

    def clean_frame(self, at: ViewFrame) -> CleanFrame | None:
        return next((painted for painted in self.clean_frames if painted.at == at), None)

    def strokes_over(self, at: ViewFrame) -> tuple[PaintStroke, ...]:
        """Those that retouch a picture."""
        return next((one.strokes for one in self.retouches if one.at == at), ())

    def retouched(self, at: ViewFrame, stroke: PaintStroke) -> Fill:
        by_picture = {one.at: one for one in (*self.retouches, Retouch(*at, (*self.strokes_over(at), stroke)))}
        return replace(self, retouches=tuple(by_picture.values()))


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


class Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How the window lists a mask with its effects. No result depends on it."""

    mask: str
    hidden: bool = False
    locked: bool = False
    colour: Annotated[str, Meta(pattern="^#[0-9a-f]{6}$")] | None = None
    group: str = ""

    @property
    def is_plain(self) -> bool:
        return self == Entry(self.mask)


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
    entries: tuple[Entry, ...] = ()
    """Those that are not plain."""

    def __post_init__(self) -> None:
        earlier: set[str | None] = {None}
        for mask in self.masks:
            if mask.id in earlier:
                raise ValueError(f"two masks have the id {mask.id!r}")
            if mask.parent_id not in earlier:  # So no mask can depend on itself.
                raise ValueError(f"{mask.name} is derived from no mask before it")
            earlier.add(mask.id)

    def mask(self, mask_id: str | None) -> AnyMask | None:
        return next((mask for mask in self.masks if mask.id == mask_id), None)

    def entry(self, mask: Mask) -> Entry:
        """An effect shares its parent's."""
        mask_id = mask.parent if isinstance(mask, EffectMask) else mask.id
        return next((entry for entry in self.entries if entry.mask == mask_id), Entry(mask_id))

    def masks_of[Kind: Mask](self, kind: type[Kind]) -> list[Kind]:
        return [mask for mask in self.masks if isinstance(mask, kind)]

    def drawn_mask(self, mask_id: str | None) -> DrawnMask | None:
        return next((mask for mask in self.masks_of(DrawnMask) if mask.id == mask_id), None)

    def ancestors(self, mask: Mask) -> list[AnyMask]:
        """The mask that it is derived from, that one's, and so on."""
        parent = self.mask(mask.parent_id)
        return [parent, *self.ancestors(parent)] if parent else []

    def masks_read_by(self, mask: Mask) -> list[AnyMask]:
        """All whose mattes its own depend on."""
        ancestors = self.ancestors(mask)
        if not any(one.reads_other_masks for one in (mask, *ancestors)):
            return ancestors
        return [one for one in self.working_masks if one.parent_id is None or one in ancestors]

    @property
    def working_masks(self) -> list[AnyMask]:
        """All but those that wait to be drawn, and their effects."""
        blank = {mask.id for mask in self.masks if mask.is_blank}
        idle = blank | {effect.id for effect in self.masks_of(EffectMask) if effect.parent in blank}
        return [mask for mask in self.masks if mask.id not in idle]

    @property
    def subjects(self) -> list[AnyMask]:
        """The masks that are no effect of another."""
        return [mask for mask in self.masks if not isinstance(mask, EffectMask)]

    def effects(self, parent: Mask) -> list[EffectMask]:
        return [effect for effect in self.masks_of(EffectMask) if effect.parent == parent.id]

    def with_effects(self, parent: Mask) -> Project:
        """With all of a mask's effects right after it. Those that it had stay as they were."""
        effects = [self.mask(effect.id) or effect for effect in effects_of(parent)]
        masks: list[AnyMask] = []
        for mask in self.masks:
            if all(mask.id != effect.id for effect in effects):
                masks += [mask, *effects] if mask.id == parent.id else [mask]
        return replace(self, masks=tuple(masks))

    def with_mask(self, new: AnyMask) -> Project:
        """In place of the mask with its id, or else after the others."""
        by_id = {mask.id: mask for mask in (*self.masks, new)}
        return replace(self, masks=tuple(by_id.values()))

    def without_mask(self, mask_id: str) -> Project:
        """What is derived from it goes too."""
        kept = [mask for mask in self.masks if all(one.id != mask_id for one in (mask, *self.ancestors(mask)))]
        entries = (entry for entry in self.entries if any(mask.id == entry.mask for mask in kept))
        return replace(self, masks=tuple(kept), entries=tuple(entries))

    @property
    def mask_files(self) -> list[MaskFile]:
        return [file for mask in self.masks_of(ImportedMask) for file in mask.files]

    @property
    def painted_files(self) -> list[str]:
        """Its clean frames, and the images on its surfaces."""
        stickers = (mask.patching.sticker for mask in self.masks_of(DrawnMask) if mask.patching)
        return [one.path for one in (*self.fill.clean_frames, *stickers) if one]

    @property
    def needs_model(self) -> bool:
        return any(mask.method == "sam" for mask in self.masks_of(DrawnMask))
