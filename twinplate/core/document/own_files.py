"""The files that belong to a project: its locked frames, and the clean frames that the brushes made.

They are work, and no cache. They lie in a folder beside the project, and go wherever it is saved.
"""

import re
import shutil
import uuid
from pathlib import Path

from msgspec.structs import replace

from twinplate.core.document.model import CleanFrame, Lock, Project
from twinplate.core.files import atomic
from twinplate.core.jobs.cache import Cache

_OWN_FRAME = re.compile(r"-?\d+-[0-9a-f]{8}\.(png|exr)")


def own_folder(project_file: Path) -> Path:
    return project_file.with_name(f"{project_file.stem}-frames")


def own_frame_name(frame: int, suffix: str) -> str:
    """By such a name it is told from a file of the artist's, which stays where they paint it."""
    return f"{frame}-{uuid.uuid4().hex[:8]}{suffix}"


def _brought(file: Path, place: Path) -> bool:
    if file.exists() and not place.exists():
        with atomic(place, durable=True) as draft:
            shutil.copyfile(file, draft)
    return place.exists()


def _gathered_lock(lock: Lock, folder: Path) -> Lock:
    file = Cache(Path(lock.folder)).path("values", lock.digest)
    place = Cache(folder).path("values", lock.digest)
    return replace(lock, folder=str(folder)) if _brought(file, place) else lock


def _gathered_frame(painted: CleanFrame, folder: Path) -> CleanFrame:
    file = Path(painted.path)
    place = folder / file.name
    return replace(painted, path=str(place)) if _OWN_FRAME.fullmatch(file.name) and _brought(file, place) else painted


def gathered(project: Project, folder: Path) -> Project:
    """With its own files copied into a folder; the very same project if they are all there."""
    locks = tuple(_gathered_lock(lock, folder) for lock in project.locks)
    frames = tuple(_gathered_frame(painted, folder) for painted in project.fill.clean_frames)
    if (locks, frames) == (project.locks, project.fill.clean_frames):
        return project
    return replace(project, locks=locks, fill=replace(project.fill, clean_frames=frames))
