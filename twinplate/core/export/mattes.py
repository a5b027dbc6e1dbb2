"""One mask, written as pictures or as shapes, whichever it was."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.document.model import AnyMask
from twinplate.core.document.shape_files import files_by_view
from twinplate.core.export.render import render
from twinplate.core.export.shapes import write_shapes
from twinplate.core.export.targets import refuse_to_replace_sources
from twinplate.core.files import check_writable
from twinplate.core.jobs.scheduler import Job
from twinplate.core.pipeline.scene import Scene
from twinplate.core.shapes.formats.files import takes_shapes
from twinplate.core.shapes.tracing.settings import Fidelity


def write_mattes(
    start: Callable[[Scene], AbstractContextManager[Job]],
    scene: Scene,
    mask: AnyMask,
    frames: Sequence[int] | None,
    inputs: Sequence[Path],
    fidelity: Fidelity,
) -> None:
    """To the one output of a scene that has no masks yet. `start` gives a job, and `inputs` are never replaced.

    Shapes keep their own keys, unless a tolerance asks for them to be traced afresh.
    """
    shot = scene.shot
    project = scene.project.with_mask(mask)
    [output] = project.outputs
    if not takes_shapes(output.path):
        scene = Scene(project, shot)
        with start(scene) as job:
            render(job, scene, frames, inputs)
        return
    files = list(files_by_view(output.path, shot).values())
    refuse_to_replace_sources(files, project, shot, inputs)
    for file in files:
        check_writable(file)
    if not isinstance(mask, DrawnMask) or mask.keys or fidelity.tolerance:
        from twinplate.core.pipeline.tracing import trace  # It loads much of scipy, which would slow every command.

        scene = Scene(project.with_mask(replace(mask, feather=0)), shot)
        with start(scene) as job:
            mask = trace(job, scene, mask, range(min(frames), max(frames) + 1) if frames else shot.frames, fidelity)
    write_shapes(replace(project, masks=(mask,)), shot, output.path, frames)
