"""The list of masks as the artist arranges it: its order, its groups, and what is locked."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from twinplate.core.document.model import AnyMask, Project
from twinplate.core.errors import Fault


def groups(project: Project) -> dict[str, list[AnyMask]]:
    """By name, the subjects in each."""
    found: dict[str, list[AnyMask]] = {}
    for mask in project.subjects:
        if group := project.entry(mask).group:
            found.setdefault(group, []).append(mask)
    return found


def _blocks(project: Project) -> list[list[AnyMask]]:
    """The subjects in order: each group as one block, where its first member is, and each other one alone."""
    grouped = groups(project)
    blocks = (grouped.get(project.entry(mask).group, [mask]) for mask in project.subjects)
    return list({block[0].id: block for block in blocks}.values())


def _in_order(project: Project, blocks: list[list[AnyMask]]) -> Project:
    masks = [one for block in blocks for mask in block for one in (mask, *project.effects(mask))]
    places = {mask.id: place for place, mask in enumerate(masks)}
    for mask in masks:
        if (parent := project.mask(mask.parent_id)) and places[parent.id] > places[mask.id]:
            raise Fault(f"{mask.name} is derived from {parent.name}, so it must stay below that in the list.")
    return replace(project, masks=tuple(masks))


def with_entries(project: Project, masks: Iterable[AnyMask], **fields: Any) -> Project:
    """With these fields set in the entries of some masks. The members of a group are kept together."""
    entries = [*project.entries, *(replace(project.entry(mask), **fields) for mask in masks)]
    kept = (entry for entry in {entry.mask: entry for entry in entries}.values() if not entry.is_plain)
    project = replace(project, entries=tuple(kept))
    return _in_order(project, _blocks(project)) if "group" in fields else project


def moved(project: Project, subject: AnyMask, way: int) -> Project:
    """One place up, for -1, or down. From the end of its group it takes the group along."""

    def swap[Item](items: list[Item], place: int) -> bool:
        if has_room := 0 <= place + way < len(items):
            items.insert(place + way, items.pop(place))
        return has_room

    blocks = _blocks(project)
    place = next(place for place, block in enumerate(blocks) if subject in block)
    if not swap(blocks[place], blocks[place].index(subject)):
        swap(blocks, place)
    return _in_order(project, blocks)


def placed(project: Project, subjects: list[AnyMask], above: AnyMask | None, group: str) -> Project:
    """With these subjects in a group, or in none, and right above another. With None they go last."""
    order = [mask for mask in project.subjects if mask not in subjects or mask is above]
    place = order.index(above) if above else len(order)
    before, after = ([mask for mask in part if mask not in subjects] for part in (order[:place], order[place:]))
    return with_entries(_in_order(project, [before, subjects, after]), subjects, group=group)


def locked_mask_changed(before: Project, after: Project) -> AnyMask | None:
    """A locked subject that an edit would change or delete, or whose effects it would."""
    for mask in before.subjects:
        is_locked = before.entry(mask).locked
        if is_locked and (mask, before.effects(mask)) != (after.mask(mask.id), after.effects(mask)):
            return mask
    return None
