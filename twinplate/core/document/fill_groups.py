"""Masks that are filled alike are filled together."""

from typing import NamedTuple

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.effect_masks import EffectMask
from twinplate.core.document.masks import Filling, Mask
from twinplate.core.document.model import Project

USUAL = ""
"""The name of the group that is filled as the project says."""


class Treatment(NamedTuple):
    """A `Filling`, with the project's settings where it has none of its own."""

    engine: str
    sources: tuple[int, int] | None
    grain: int


def treatment_of(project: Project, mask: Mask | None) -> Treatment:
    """An effect has its parent's."""
    subject = project.mask(mask.parent) if isinstance(mask, EffectMask) else mask
    own = subject.filling if subject else Filling()
    return Treatment(own.engine or project.fill.engine, own.sources or project.fill.sources, own.grain)


def is_filled(mask: Mask) -> bool:
    """Whether it is removed other than by a patch."""
    return mask.role == "remove" and not (isinstance(mask, DrawnMask) and mask.is_patch)


def fill_groups(project: Project) -> dict[str, list[str]]:
    """The ids of the masks in each group, from the lowest group.

    A group with settings of its own is named after its first mask, so that a change to one of them outdates only
    what read that one.
    """
    names = {treatment_of(project, None): USUAL}
    groups: dict[str, list[str]] = {USUAL: []}
    for mask in filter(is_filled, project.working_masks):
        name = names.setdefault(treatment_of(project, mask), mask.id)
        groups.setdefault(name, []).append(mask.id)
    return {name: sorted(ids) for name, ids in groups.items() if ids}


def group_treatment(project: Project, group: str) -> Treatment:
    return treatment_of(project, project.mask(group))
