"""What is removed, divided into the objects themselves and what they cast."""

from collections.abc import Iterable

from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.model import Project
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.jobs.tasks import Work, fact, task
from twinplate.core.pipeline.mattes import mask_matte, union
from twinplate.core.pipeline.scene import Scene


def cast_masks(project: Project) -> list[str]:
    """The ids of the shadows, reflections and spray that are removed."""
    return [mask.id for mask in project.masks_of(EffectMask) if mask.is_cast]


@fact
def _casts(scene: Scene) -> list[str]:
    return sorted(cast_masks(scene.project))


@fact
def _replaced_casts(scene: Scene) -> list[str]:
    return sorted(mask.id for mask in scene.project.masks_of(EffectMask) if mask.is_cast and not mask.relit)


@fact
def _objects(scene: Scene) -> list[str]:
    effects = {mask.id for mask in scene.project.masks_of(EffectMask)}
    return sorted(mask.id for mask in scene.project.masks if mask.role == "remove" and mask.id not in effects)


@fact
def _objects_and_edges(scene: Scene) -> list[str]:
    casts = cast_masks(scene.project)
    return sorted(mask.id for mask in scene.project.masks if mask.role == "remove" and mask.id not in casts)


def _union_of(work: Work, mask_ids: Iterable[str], at: ViewFrame) -> Matte | None:
    return Matte.union(mask_matte(work, mask_id, at) for mask_id in mask_ids)


@task
def objects_matte(work: Work, at: ViewFrame) -> Matte | None:
    """The removed masks, without any of their effects, less what is kept in front."""
    objects = _union_of(work, _objects(work), at)
    return objects and objects.less(union(work, at, "keep"))


def off_ground(work: Work, at: ViewFrame) -> Matte | None:
    """Where a picture shows an object, its edges, or something in front."""
    return Matte.union([_union_of(work, _objects_and_edges(work), at), union(work, at, "keep")])


@task
def effects_matte(work: Work, at: ViewFrame, mask_id: str | None) -> Matte | None:
    """What one cast adds to the hole, or with None all of them, beyond the objects and their edges."""
    casts = _union_of(work, [mask_id] if mask_id else _casts(work), at)
    return casts and casts.less(off_ground(work, at))


def relit_matte(work: Work, at: ViewFrame) -> Matte | None:
    """That of all casts, but for those that the artist wants replaced."""
    casts = effects_matte(work, at, None)
    return casts and casts.less(_union_of(work, _replaced_casts(work), at))
