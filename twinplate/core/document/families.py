"""Edits that keep a mask and its effects in step."""

from msgspec.structs import replace

from twinplate.core.document.effect_masks import effects_of
from twinplate.core.document.fill_groups import is_filled
from twinplate.core.document.listing import with_entries
from twinplate.core.document.masks import new_id
from twinplate.core.document.model import AnyMask, Project


def with_effects_for_role(project: Project, parent: AnyMask, *, find: bool) -> Project:
    """Only what is removed has effects. Under another role, those that hold the artist's work lie dormant.

    With `find`, a mask that is to be removed gets those that it lacks.
    """
    is_removed = is_filled(parent)
    for effect in project.effects(parent):
        is_built_on = any(mask.parent_id == effect.id for mask in project.masks)
        if is_removed or is_built_on or effect not in effects_of(parent):
            project = project.with_mask(replace(effect, dormant=not is_removed))
        else:
            project = project.without_mask(effect.id)
    return project.with_effects(parent) if is_removed and find else project


def duplicated(project: Project, mask: AnyMask) -> tuple[Project, AnyMask]:
    """With a copy of a mask and of its effects, in its colour and its group; and that copy."""
    copy = replace(mask, id=new_id(), name=f"{mask.name} copy")
    effects = [effect.given_to(copy) for effect in project.effects(mask)]
    entry = project.entry(mask)
    project = replace(project, masks=(*project.masks, copy, *effects))
    return with_entries(project, [copy], colour=entry.colour, group=entry.group), copy
