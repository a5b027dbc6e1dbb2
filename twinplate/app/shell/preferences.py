"""What the window remembers from one day to the next: its layout, its keys, and recent projects."""

from pathlib import Path

from PyQt6.QtCore import QSettings

from twinplate.app.data_folder import data_folder

MOST_RECENT = 6


class Preferences(QSettings):
    def __init__(self) -> None:
        super().__init__(str(data_folder() / "preferences.ini"), QSettings.Format.IniFormat)

    @property
    def recent(self) -> list[Path]:
        return [path for path in map(Path, self.value("recent", [], list)) if path.is_file()]

    def add_recent(self, path: Path) -> None:
        self.setValue("recent", [str(one) for one in dict.fromkeys([path.absolute(), *self.recent])][:MOST_RECENT])
