"""Hiding, locking, colouring, grouping and ordering masks."""

import itertools
from typing import Any

from twinplate.app.controllers.document import Document
from twinplate.core.document import listing
from twinplate.core.document.model import AnyMask, Entry


class Organising:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._state = document.state

    @property
    def entry(self) -> Entry:
        """The current mask's, or a plain one if there is none."""
        mask = self._state.mask if self._state.is_open else None
        return self._state.project.entry(mask) if mask else Entry("")

    def change(self, name: str, masks: list[AnyMask], fields: dict[str, Any]) -> None:
        self._document.edit(name, listing.with_entries(self._state.project, masks, **fields))

    def change_current(self, name: str, **fields: Any) -> None:
        if mask := self._state.mask:
            self.change(name, [mask], fields)

    def toggle_hidden(self) -> None:
        self.change_current("Show mask" if self.entry.hidden else "Hide mask", hidden=not self.entry.hidden)

    def toggle_locked(self) -> None:
        self.change_current("Unlock mask" if self.entry.locked else "Lock mask", locked=not self.entry.locked)

    def start_group(self) -> None:
        taken = listing.groups(self._state.project)
        name = next(name for count in itertools.count(1) if (name := f"Group {count}") not in taken)
        self.change_current("Group mask", group=name)

    def place(self, masks: list[AnyMask], above: AnyMask | None, group: str) -> None:
        self._document.edit("Reorder masks", listing.placed(self._state.project, masks, above, group))

    def move(self, way: int) -> None:
        if mask := self._state.subject:
            self._document.edit("Reorder masks", listing.moved(self._state.project, mask, way))
