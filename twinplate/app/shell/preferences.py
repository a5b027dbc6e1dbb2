"""What the window remembers from one day to the next: its layout, its keys, and recent projects and shots."""

import json
from pathlib import Path

import msgspec
from PyQt6.QtCore import QSettings

from twinplate.app.data_folder import data_folder
from twinplate.core.media import naming
from twinplate.core.media.shot import Footage

MOST_RECENT = 5
"""Projects, and as many shots."""


class Preferences(QSettings):
    def __init__(self) -> None:
        super().__init__(str(data_folder() / "preferences.ini"), QSettings.Format.IniFormat)

    @property
    def recent_projects(self) -> list[Path]:
        return [path for path in map(Path, self.value("recent", [], list)) if path.is_file()]

    @property
    def recent_shots(self) -> list[Footage]:
        """Each with how it was read: its layout, its eyes' order and its layer."""
        shots = msgspec.convert(json.loads(self.value("shots", "[]", str)), list[Footage])
        return [footage for footage in shots if all(map(naming.exists, footage.paths))]

    def add_project(self, path: Path) -> None:
        paths = dict.fromkeys([path.absolute(), *self.recent_projects])
        self.setValue("recent", [str(one) for one in paths][:MOST_RECENT])

    def add_shot(self, footage: Footage) -> None:
        shots = [footage, *(one for one in self.recent_shots if one.paths != footage.paths)]
        # Python's own JSON, since a name on disk need not be UTF-8.
        self.setValue("shots", json.dumps(msgspec.to_builtins(shots[:MOST_RECENT])))
