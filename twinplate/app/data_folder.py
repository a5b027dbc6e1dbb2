"""Where the window keeps preferences, autosaves and the demo shot."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return Path(os.environ.get("TWINPLATE_HOME") or platformdirs.user_data_dir("twinplate", appauthor=False))
