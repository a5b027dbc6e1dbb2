"""The kinds of mask that are not drawn."""

from collections.abc import Callable, Hashable
from typing import Self

from msgspec.structs import replace

from twinplate.core.document.mask_recipes import Finish, FromFiles, FromMask, FromMotion, Recipe
from twinplate.core.document.masks import Mask
from twinplate.core.extent import ViewFrame
from twinplate.core.files import as_on_disk, as_text
from twinplate.core.media.masks.files import MaskFile


class ImportedMask(Mask, frozen=True, kw_only=True, tag="imported"):
    """A mask that was made elsewhere."""

    files: tuple[MaskFile, ...]

    def recipe(self, at: ViewFrame) -> Recipe:
        return FromFiles(self.files, self.invert)

    def cache_key(self) -> Hashable:
        return self.files, self.invert

    def finish(self, at: ViewFrame) -> Finish | None:
        finish = super().finish(at)
        return finish and replace(finish, invert=False)

    def with_paths(self, change: Callable[[str], str]) -> Self:
        files = (replace(file, path=as_text(change(as_on_disk(file.path)))) for file in self.files)
        return replace(self, files=tuple(files))


class MoverMask(Mask, frozen=True, kw_only=True, tag="movers"):
    """Whatever moves against the background."""

    def recipe(self, at: ViewFrame) -> Recipe:
        return FromMotion()

    def cache_key(self) -> Hashable:
        return "movers"


class DerivedMask(Mask, frozen=True, kw_only=True, tag="derived"):
    """Another mask's finished matte, with a role and a finish of its own."""

    parent: str

    def recipe(self, at: ViewFrame) -> Recipe:
        return FromMask(self.parent)

    def cache_key(self) -> Hashable:
        return self.parent

    @property
    def parent_id(self) -> str:
        return self.parent
