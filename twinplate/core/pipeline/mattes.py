"""The tasks that turn a project's masks into mattes."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.fill_groups import fill_groups
from twinplate.core.document.mask_recipes import Finish, RawMatte, Recipe
from twinplate.core.document.masks import Role, hole_from
from twinplate.core.effects.mattes import effect_mattes
from twinplate.core.effects.names import Effect
from twinplate.core.effects.reduction import enlarged, reduced, reduced_frame, reduced_picture
from twinplate.core.extent import Extent, ViewFrame
from twinplate.core.geometry import Box, Matte
from twinplate.core.jobs.stages import TracedInputs
from twinplate.core.jobs.tasks import Deferred, Work, fact, sparse_task, task
from twinplate.core.media.masks.files import MaskFile
from twinplate.core.pipeline.following import followed
from twinplate.core.pipeline.footage import extent, picture, tone
from twinplate.core.pipeline.movers import moving
from twinplate.core.pipeline.scene import Scene


@fact
def _masks_with(scene: Scene, role: Role) -> list[str]:
    return sorted(mask.id for mask in scene.project.working_masks if mask.role == role)


@fact
def patch_masks(scene: Scene) -> list[str]:
    """From the lowest."""
    return [mask.id for mask in scene.project.masks_of(DrawnMask) if mask.is_patch]


@fact
def _masks_filled_as(scene: Scene, group: str) -> list[str]:
    return fill_groups(scene.project).get(group, [])


@fact
def _recipe(scene: Scene, mask_id: str, at: ViewFrame) -> Recipe | None:
    mask = scene.project.mask(mask_id)
    return mask.recipe(at) if mask else None


@fact
def _finish(scene: Scene, mask_id: str, at: ViewFrame) -> Finish | None:
    mask = scene.project.mask(mask_id)
    return mask.finish(at) if mask else None


@fact
def _mask_file(scene: Scene, file: MaskFile, at: ViewFrame, invert: bool) -> Deferred[Matte | None]:
    reader = scene.reader(file)
    return Deferred(reader.stamp(*at), partial(reader.read, *at, invert=invert))


@fact
def _other_objects(scene: Scene, mask_id: str) -> list[str]:
    roots = (mask for mask in scene.project.working_masks if mask.parent_id is None and mask.role != "matte")
    return sorted(mask.id for mask in roots if mask.id != mask_id)


@task
def _reduced_picture(work: Work, at: ViewFrame) -> np.ndarray:
    return reduced_picture(picture(work, at)[:], tone(work))


@task
def _reduced_matte(work: Work, mask_id: str, at: ViewFrame) -> Matte | None:
    matte = mask_matte(work, mask_id, at)
    return matte and reduced(matte, extent(work).box)


class MaskedSubjects(TracedInputs):
    """The project's masks, as subjects whose effects are sought."""

    @cached_property
    def extent(self) -> Extent:
        shot = extent(self.work)
        return replace(shot, box=reduced_frame(shot.box))

    def picture(self, at: ViewFrame) -> np.ndarray:
        return _reduced_picture(self.work, at)

    def silhouette(self, subject: str, at: ViewFrame) -> Matte | None:
        return _reduced_matte(self.work, subject, at)

    def others(self, subject: str, at: ViewFrame) -> Matte | None:
        return Matte.union(self.silhouette(other, at) for other in _other_objects(self.work, subject))


@dataclass
class _RecipeInputs:
    work: Work

    @property
    def frame_box(self) -> Box:
        return extent(self.work).box

    def followed_keys(self, mask_id: str, at: ViewFrame) -> RawMatte:
        return followed(self.work, mask_id, at)

    def file_matte(self, file: MaskFile, at: ViewFrame, invert: bool) -> Matte | None:
        return _mask_file(self.work, file, at, invert).read()

    def movers(self, at: ViewFrame) -> Matte | None:
        return moving(self.work, at)

    def effect(self, mask_id: str, effect: Effect, strength: int, at: ViewFrame) -> Matte | None:
        found = effect_mattes(MaskedSubjects(self.work), mask_id, at, strength / 100)[effect]
        return found and enlarged(found, self.frame_box)

    def finished_matte(self, mask_id: str, at: ViewFrame) -> Matte | None:
        return mask_matte(self.work, mask_id, at)


def raw_matte(work: Work, mask_id: str, at: ViewFrame) -> RawMatte:
    recipe = _recipe(work, mask_id, at)
    return recipe.evaluate(_RecipeInputs(work), at) if recipe else RawMatte(None)


@sparse_task
def mask_matte(work: Work, mask_id: str, at: ViewFrame) -> Matte | None:
    """The finished matte of one mask."""
    if not (finish := _finish(work, mask_id, at)):
        return None
    return finish.applied(raw_matte(work, mask_id, at).matte, extent(work).box)


def union(work: Work, at: ViewFrame, *roles: Role) -> Matte | None:
    """Of all masks with these roles."""
    return Matte.union(mask_matte(work, mask_id, at) for role in roles for mask_id in _masks_with(work, role))


def _without_patches(work: Work, at: ViewFrame, *roles: Role) -> Matte | None:
    """A fill sees a surface as it was filmed. Its patch is laid afterwards."""
    mask_ids = (mask_id for role in roles for mask_id in _masks_with(work, role) if mask_id not in patch_masks(work))
    return Matte.union(mask_matte(work, mask_id, at) for mask_id in mask_ids)


@sparse_task
def fill_hole(work: Work, at: ViewFrame) -> Matte | None:
    """What the fill replaces in one picture."""
    return hole_from(partial(_without_patches, work, at))


@sparse_task
def group_hole(work: Work, group: str, at: ViewFrame) -> Matte | None:
    """The part of that which one group of masks asks for."""
    removed = Matte.union(mask_matte(work, mask_id, at) for mask_id in _masks_filled_as(work, group))
    return removed and removed.less(union(work, at, "keep"))


@sparse_task
def hole(work: Work, at: ViewFrame) -> Matte | None:
    """What is to be replaced in one picture, by the fill or by a patch."""
    return hole_from(partial(union, work, at))


@sparse_task
def hidden(work: Work, at: ViewFrame) -> Matte | None:
    """What a fill may neither look at nor copy from."""
    return _without_patches(work, at, "remove", "keep", "avoid")


@task
def hidden_when_painted(work: Work, at: ViewFrame) -> Matte | None:
    """The same for a clean frame, from which what is to be removed has gone."""
    return union(work, at, "keep", "avoid")
