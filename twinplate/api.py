"""What the commands do, for scripts: on paths, or on numpy arrays. `docs/api.md` is the manual."""

import math
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from twinplate.core import quality
from twinplate.core.document.computed_masks import ImportedMask, MoverMask
from twinplate.core.document.drawn_mask import DrawnMask, Method
from twinplate.core.document.edits import clean_frame, fill_settings, imported_mask, valid
from twinplate.core.document.masks import Role
from twinplate.core.document.model import AnyMask, Deliverable, Output, Project
from twinplate.core.document.shape_files import files_by_view, on_motion_from, patch_on_motion_from, shapes_as_key
from twinplate.core.document.stickers import sticker_from
from twinplate.core.document.storage import load_project, save_project
from twinplate.core.document.surfaces import Patching
from twinplate.core.document.surfacing import patch_between, surfaces_of
from twinplate.core.errors import Fault
from twinplate.core.export.corner_pin import check_suffix, write_motion, write_surface_motion
from twinplate.core.export.mattes import write_mattes
from twinplate.core.export.render import render as render_scene
from twinplate.core.export.shapes import write_shapes
from twinplate.core.export.targets import refuse_to_replace_sources, targets_of
from twinplate.core.extent import ViewFrame
from twinplate.core.files import check_writable
from twinplate.core.fill.invention import lama
from twinplate.core.geometry import Matte
from twinplate.core.jobs import workers
from twinplate.core.jobs.cache import Cache
from twinplate.core.jobs.farm import Farm
from twinplate.core.jobs.machine_limits import usable_workers
from twinplate.core.jobs.scheduler import Job, Progress, Scheduler
from twinplate.core.media import arrays, naming
from twinplate.core.media.layouts import Layout
from twinplate.core.media.masks.files import read_mask_still
from twinplate.core.media.masks.readings import alpha_of
from twinplate.core.media.shot import Footage, Shot
from twinplate.core.motion.poses import MotionModel
from twinplate.core.motion.track_files import read_tracks, write_tracks
from twinplate.core.motion.tracks import Tracks
from twinplate.core.pipeline import tracking
from twinplate.core.pipeline.removal import Follower, best_follower, pointed_mask, prompt_at
from twinplate.core.pipeline.rotoscoping import follow_keys
from twinplate.core.pipeline.scene import Scene
from twinplate.core.pipeline.shake_report import Report
from twinplate.core.pipeline.surface_tracking import with_surfaces_tracked
from twinplate.core.roto.sam import hub
from twinplate.core.segment.clusters import Affinity
from twinplate.core.shapes.formats.files import holds_shapes
from twinplate.core.shapes.tracing.settings import Fidelity
from twinplate.core.stabilise.settings import Stabilisation
from twinplate.core.surfaces.settings import Matching

__all__ = ["Fault", "Output", "load_project", "save_project"]  # Passed on to `twinplate`, beside what is defined here.

Place = str | os.PathLike[str]
Frames = str | Sequence[int] | None
PointedObject = tuple[int, Sequence[float]]
"""A frame, with a box or a point in its first eye."""


class Runner:
    """Where work runs and who hears of its progress. By default: a thread per core, in silence."""

    def __init__(
        self,
        workers: int | None = None,
        progress: Progress | None = None,
        processes: bool = False,
        scheduler: str | None = None,
    ) -> None:
        self.workers = workers
        self.progress = progress
        self.processes = processes
        self.scheduler = scheduler

    def _scheduler(self, scene: Scene) -> Scheduler:
        if self.scheduler:
            farm = Farm(self.scheduler, Cache.default())
            return Scheduler(self.workers, lambda _: farm)
        count = self.workers or usable_workers(math.prod(scene.shot.size))
        return Scheduler(count, workers.processes if self.processes else workers.threads)

    @contextmanager
    def job(self, scene: Scene) -> Iterator[Job]:
        with self._scheduler(scene) as scheduler, scene.job(scheduler, self.progress) as job:
            yield job


class _SameWorkers(Runner):
    """Runs more jobs where one is running, so that its workers need not start again."""

    def __init__(self, job: Job) -> None:
        self._job = job

    @contextmanager
    def job(self, scene: Scene) -> Iterator[Job]:
        with scene.job(self._job.scheduler, self._job.progress) as job:
            yield job


def open_shot(
    path: Place,
    right: Place | None = None,
    *,
    layout: Layout | None = None,
    swap: bool = False,
    slip: int = 0,
    layer: str | None = None,
) -> Shot:
    """Open a movie, a still, a folder or a pattern. `layer` is the picture of an EXR, by default its beauty pass."""
    return Shot(Footage.find(os.fspath(path), os.fspath(right) if right else None, layout, swap, slip, layer))


@contextmanager
def _opened(shot: Shot | Place | np.ndarray) -> Iterator[tuple[Shot, Path]]:
    """The shot, and a scratch folder. Arrays go through files there, so that they take the same path as all else."""
    with tempfile.TemporaryDirectory(prefix="twinplate-", ignore_cleanup_errors=True) as scratch:
        if isinstance(shot, np.ndarray):
            yield Shot(arrays.write_shot(shot, Path(scratch, "shot"))), Path(scratch)
        else:
            yield (shot if isinstance(shot, Shot) else open_shot(shot)), Path(scratch)


def _output(out: Place | Output) -> Output:
    output = replace(out, path=os.fspath(out.path)) if isinstance(out, Output) else Output(os.fspath(out))
    return valid(output, Output, "An output")


def _frames(frames: Frames, shot: Shot) -> Sequence[int] | None:
    if frames is None:
        return None
    return naming.parse_frames(frames if isinstance(frames, str) else ",".join(map(str, frames)), shot.frames)


def _rendered(
    shot: Shot | Place | np.ndarray,
    scene: Scene,
    out: Place | Output | None,
    scratch: Path,
    frames: Frames,
    runner: Runner | None,
    what: Deliverable | None = None,
) -> tuple[np.ndarray | None, Report | None]:
    """Write one output beside the project's own, or else return its frames in the form in which the shot was given."""
    output = _output(out or arrays.pattern_in(scratch / "out"))
    chosen = _frames(frames, scene.shot)
    scene = Scene(
        replace(scene.project, outputs=(replace(output, what=what or output.what), *scene.project.outputs)), scene.shot
    )
    with (runner or Runner()).job(scene) as job:
        report = render_scene(job, scene, chosen)
    if out:
        return None, report
    result = arrays.read_frames(output.path, scene.shot.views)
    return (arrays.like_shot(result, shot, chosen) if isinstance(shot, np.ndarray) else result), report


def _imported(
    mask: Place | np.ndarray,
    shot: Shot,
    scratch: Path,
    eye: str | None,
    layer: str | None,
    role: Role = "remove",
    **fields: Any,
) -> ImportedMask | DrawnMask:
    """Its id is its role, so that a second run finds the first one's results."""
    place = arrays.write_masks(mask, shot, scratch / role) if isinstance(mask, np.ndarray) else os.fspath(mask)
    valid(MoverMask(name="", **fields), MoverMask, "A setting of the mask")  # Any kind has the same settings.
    return replace(imported_mask(place, shot, eye, layer), id=role, role=role, **fields)


def clean(
    shot: Shot | Place | np.ndarray,
    mask: Place | np.ndarray,
    out: Place | Output | None = None,
    *,
    keep: Place | np.ndarray | None = None,
    avoid: Place | np.ndarray | None = None,
    mask_eye: str | None = None,
    mask_layer: str | None = None,
    keep_layer: str | None = None,
    avoid_layer: str | None = None,
    invert: bool = False,
    grow: int = 0,
    feather: int = 0,
    engine: str = "auto",
    iterations: int = 1,
    inventor: Place = lama.OWN,
    sources: str | None = None,
    plates: Mapping[int, Place] | None = None,
    frames: Frames = None,
    runner: Runner | None = None,
) -> np.ndarray | None:
    """Remove what is white in the mask. With no `out`, the frames are returned as one array."""
    with _opened(shot) as (opened, scratch):
        masks = [_imported(mask, opened, scratch, mask_eye, mask_layer, invert=invert, grow=grow, feather=feather)]
        if keep is not None:
            masks.append(_imported(keep, opened, scratch, mask_eye, keep_layer, "keep"))
        if avoid is not None:
            masks.append(_imported(avoid, opened, scratch, mask_eye, avoid_layer, "avoid"))
        span = naming.parse_frames(sources, opened.frames) if sources else None
        painted = tuple(clean_frame(frame, os.fspath(file), opened) for frame, file in (plates or {}).items())
        fill = fill_settings(
            engine, inventor, iterations=iterations, sources=(span[0], span[-1]) if span else None, clean_frames=painted
        )
        scene = Scene(Project(opened.footage, fill, masks=tuple(masks)), opened)
        return _rendered(shot, scene, out, scratch, frames, runner)[0]


def _pointed(job: Job, scene: Scene, objects: Sequence[PointedObject], method: Follower) -> Iterator[DrawnMask]:
    for number, (frame, place) in enumerate(objects, 1):
        mask = pointed_mask(job, scene, frame, prompt_at(frame, place, scene.shot), method)
        yield replace(mask, id=f"object-{number}", name=f"Object {number}")


def remove(
    shot: Shot | Place | np.ndarray,
    mask: Place | np.ndarray | None = None,
    out: Place | Output | None = None,
    *,
    objects: Sequence[PointedObject] = (),
    matte: Place | Output | None = None,
    keep: Place | np.ndarray | None = None,
    mask_eye: str | None = None,
    mask_layer: str | None = None,
    keep_layer: str | None = None,
    method: Follower | None = None,
    inventor: Place = lama.OWN,
    model: Place = hub.DEFAULT_MODEL,
    frames: Frames = None,
    runner: Runner | None = None,
) -> np.ndarray | None:
    """Remove objects with their edges, shadows and reflections. With no `out`, the frames are returned.

    An object is what a mask covers, or is pointed at in one frame: `(frame, (x0, y0, x1, y1))` or `(frame, (x, y))`.
    """
    if mask is None and not objects:
        raise Fault("Say what to remove: with a mask, a box or a point.")
    runner = runner or Runner()
    with _opened(shot) as (opened, scratch):
        project = Project(opened.footage, fill_settings("auto", inventor), sam_model=os.fspath(model))
        removed: list[AnyMask] = [] if mask is None else [_imported(mask, opened, scratch, mask_eye, mask_layer)]
        if keep is not None:
            project = project.with_mask(_imported(keep, opened, scratch, mask_eye, keep_layer, "keep"))
        if objects:
            follower = valid(method or best_follower(project.sam_model), Follower, "The method")
            scene = Scene(project, opened)
            with runner.job(scene) as job:
                removed += _pointed(job, scene, objects, follower)
        for one in removed:
            project = project.with_mask(one).with_effects(one)
        project = replace(project, outputs=(replace(_output(matte), what="matte"),) if matte else ())
        return _rendered(shot, Scene(project, opened), out, scratch, frames, runner)[0]


def patch(
    shot: Shot | Place | np.ndarray,
    surface: tuple[int, Sequence[float] | np.ndarray],
    out: Place | Output | None = None,
    *,
    plates: Mapping[int, Place] | None = None,
    insert: Place | None = None,
    inventor: Place = lama.OWN,
    motion: Place | None = None,
    follow: Place | None = None,
    keep: Place | np.ndarray | None = None,
    mask_eye: str | None = None,
    keep_layer: str | None = None,
    model: MotionModel = "perspective",
    light: int = 100,
    motion_blur: int = 100,
    focus: int = 100,
    grain: int = 100,
    foreground: bool = True,
    frames: Frames = None,
    runner: Runner | None = None,
) -> np.ndarray | None:
    """Track a flat surface, given as a frame and four corners in its first eye, and replace what they enclose.

    It shows `insert`, the `plates`, or else an invention. With neither `out` nor `motion`, the frames are returned.
    `follow` is a .nk or .fxs file with a corner pin or a layer, whose motion is taken in place of tracking.
    """
    matching = valid(Matching(light, motion_blur, focus, grain, foreground), Matching, "A setting of the patch")
    runner = runner or Runner()
    with _opened(shot) as (opened, scratch):
        mask = patch_between(*surface, opened, valid(model, MotionModel, "The model"))
        mask = patch_on_motion_from(os.fspath(follow), mask, opened) if follow else mask
        key = ViewFrame(opened.views[0], surface[0])
        mask = replace(
            mask, patching=Patching(sticker_from(os.fspath(insert), key, opened) if insert else None, matching)
        )
        painted = tuple(clean_frame(frame, os.fspath(file), opened) for frame, file in (plates or {}).items())
        kept = () if keep is None else (_imported(keep, opened, scratch, mask_eye, keep_layer, "keep"),)
        project = Project(opened.footage, fill_settings("auto", inventor, clean_frames=painted), masks=(mask, *kept))
        if out:  # Its faults are told before the wait.
            targets_of(replace(project, outputs=(_output(out),)), opened, _frames(frames, opened) or opened.frames, ())
        if motion:
            check_suffix(Path(motion))
            refuse_to_replace_sources([Path(motion)], project, opened, [Path(follow)] if follow else [])
            check_writable(Path(motion))
        scene = Scene(project, opened)
        with runner.job(scene) as job:
            scene = with_surfaces_tracked(job, scene)
            if motion:
                write_surface_motion(surfaces_of(scene.project)[mask.id], opened, Path(motion))
            if motion and not out:
                return None
            return _rendered(shot, scene, out, scratch, frames, _SameWorkers(job))[0]


def background(
    shot: Shot | Place | np.ndarray,
    out: Place | Output | None = None,
    *,
    grow: int = 0,
    engine: str = "auto",
    inventor: Place = lama.OWN,
    frames: Frames = None,
    runner: Runner | None = None,
) -> np.ndarray | None:
    """Remove whatever moves against the background."""
    with _opened(shot) as (opened, scratch):
        movers = valid(MoverMask(id="movers", name="What moves", grow=grow), MoverMask, "A setting of the mask")
        scene = Scene(Project(opened.footage, fill_settings(engine, inventor), masks=(movers,)), opened)
        return _rendered(shot, scene, out, scratch, frames, runner)[0]


def stabilise(
    shot: Shot | Place | np.ndarray,
    out: Place | Output | None = None,
    *,
    method: Literal["auto", "thesis"] = "auto",
    crop: int = 15,
    borders: Literal["crop", "fill"] = "crop",
    shutter: bool = True,
    logos: bool = True,
    frames: Frames = None,
    runner: Runner | None = None,
) -> tuple[np.ndarray | None, Report]:
    """Take the shake out. Returns the frames, if there is no `out`, and the measures."""
    settings = valid(Stabilisation(method, crop, borders, shutter, logos), Stabilisation, "A setting of the stabiliser")
    with _opened(shot) as (opened, scratch):
        project = Project(opened.footage, stabilisation=settings)
        result, report = _rendered(shot, Scene(project, opened), out, scratch, frames, runner, "stabilised")
    assert report
    return result, report


def compare(
    result: Shot | Place | np.ndarray,
    truth: Shot | Place | np.ndarray,
    mask: Place | np.ndarray,
    *,
    mask_eye: str | None = None,
    mask_layer: str | None = None,
    runner: Runner | None = None,
) -> dict[int, quality.Score]:
    """Score each frame of a result against the truth, inside the mask."""
    with _opened(result) as (made, _), _opened(truth) as (wanted, scratch):
        where = _imported(mask, wanted, scratch, mask_eye, mask_layer)
        scene = Scene(Project(wanted.footage, masks=(where,)), wanted)
        with (runner or Runner()).job(scene) as job:
            return quality.scores(job, wanted, made)


def _key_matte(key: Place | np.ndarray, frame: int, shot: Shot, layer: str | None) -> Matte | None:
    if not isinstance(key, np.ndarray):
        path = Path(key)
        return shapes_as_key(path, frame, shot, layer) if holds_shapes(path) else read_mask_still(path, shot, layer)
    if key.shape != shot.box.shape:
        raise Fault(f"A key has the shape {key.shape}, but the frames have {shot.box.shape}.")
    return Matte.trimmed(alpha_of(arrays.storable(key)[..., None]))


def roto(
    shot: Shot | Place | np.ndarray,
    keys: Mapping[int, Place | np.ndarray],
    out: Place | Output | None = None,
    *,
    mask_layer: str | None = None,
    method: Method = "auto",
    model: Place = hub.DEFAULT_MODEL,
    frames: Frames = None,
    runner: Runner | None = None,
) -> np.ndarray | None:
    """Carry masks drawn on some frames of the first eye through the shot. With no `out`, they are returned."""
    if valid(method, Method, "The method") == "sam":
        hub.require(os.fspath(model))
    with _opened(shot) as (opened, scratch):
        mattes = {frame: _key_matte(key, frame, opened, mask_layer) for frame, key in keys.items()}
        if not any(mattes.values()):
            raise Fault("Every key is black, so there is nothing to follow. White marks the object.")
        chosen = _frames(frames, opened)
        runner = runner or Runner()
        output = replace(_output(out or arrays.pattern_in(scratch / "out")), what="matte")
        scene = Scene(Project(opened.footage, outputs=(output,), sam_model=os.fspath(model)), opened)
        with runner.job(scene) as job:
            mask = replace(follow_keys(job, scene, mattes, method), id="roto")
            files = [Path(key) for key in keys.values() if not isinstance(key, np.ndarray)]
            write_mattes(_SameWorkers(job).job, scene, mask, chosen, files, Fidelity())
        return None if out else arrays.read_frames(output.path, opened.views)[..., 0]


def mattes(
    shot: Shot | Place | np.ndarray,
    mask: Place | np.ndarray,
    out: Place | Output | None = None,
    *,
    mask_eye: str | None = None,
    mask_layer: str | None = None,
    invert: bool = False,
    grow: int = 0,
    feather: int = 0,
    follow: Place | None = None,
    tolerance: float | None = None,
    points: int = Fidelity().points,
    frames: Frames = None,
    runner: Runner | None = None,
) -> np.ndarray | None:
    """Convert a mask. Either end may be pictures, or shapes in a .nk or .fxs file. With no `out`, mattes are returned.

    Pictures are traced into shapes of at most so many `points`, with as few keys as keep them within `tolerance`
    pixels. `follow` is a file with a corner pin or a layer, whose motion the shapes of `mask` are to ride on.
    """
    fidelity = valid(Fidelity(tolerance, points), Fidelity, "A setting of the tracer")
    with _opened(shot) as (opened, scratch):
        given = _imported(mask, opened, scratch, mask_eye, mask_layer, invert=invert, grow=grow, feather=feather)
        inputs: list[Path] = []
        if isinstance(given, DrawnMask) and not isinstance(mask, np.ndarray):
            inputs += files_by_view(os.fspath(mask), opened).values()
        if follow:
            given = on_motion_from(Path(follow), given, opened)
            inputs.append(Path(follow))
        output = replace(_output(out or arrays.pattern_in(scratch / "out")), what="matte")
        scene = Scene(Project(opened.footage, outputs=(output,)), opened)
        write_mattes((runner or Runner()).job, scene, given, _frames(frames, opened), inputs, fidelity)
        return None if out else arrays.read_frames(output.path, opened.views)[..., 0]


def track(shot: Shot | Place | np.ndarray, out: Place | None = None, *, runner: Runner | None = None) -> Tracks:
    """Follow features through each eye, and write them to an .npz file if `out` is given."""
    with _opened(shot) as (opened, _):
        scene = Scene(Project(opened.footage), opened)
        if out:
            refuse_to_replace_sources([Path(out)], scene.project, opened)
            check_writable(Path(out))
        with (runner or Runner()).job(scene) as job:
            tracks = tracking.track(job, scene)
    if out:
        write_tracks(tracks, Path(out))
    return tracks


def cluster(tracks: Tracks | Place | np.ndarray, clusters: int, affinity: Affinity = "auto") -> np.ndarray:
    """A label from 0 to `clusters` - 1 for every track. An array is (tracks, frames, 2), NaN where absent."""
    from twinplate.core.segment.methods import labels_of

    valid(affinity, Affinity, "The affinity")
    if isinstance(tracks, np.ndarray):
        try:
            tracks = Tracks.from_dense(tracks)
        except ValueError as error:
            raise Fault(f"These are not tracks: {error}.") from error
    return labels_of(tracks if isinstance(tracks, Tracks) else read_tracks(Path(tracks)), clusters, affinity)


def render(
    project: Project | Place, *outputs: Place | Output, frames: Frames = None, runner: Runner | None = None
) -> None:
    """Write a project's outputs, or these in their place."""
    project = project if isinstance(project, Project) else load_project(Path(project))
    scene = Scene(replace(project, outputs=tuple(map(_output, outputs)) or project.outputs))
    chosen = _frames(frames, scene.shot)
    with (runner or Runner()).job(scene) as job:
        render_scene(job, scene, chosen)


def export_shapes(project: Project | Place, out: Place, *, frames: Frames = None) -> None:
    """Write a project's Bézier shapes for Nuke, as a node (.nk) or a Python script (.py), or for Silhouette (.fxs)."""
    project = project if isinstance(project, Project) else load_project(Path(project))
    shot = Shot(project.footage)
    write_shapes(project, shot, os.fspath(out), _frames(frames, shot))


def download_model(model: str = hub.DEFAULT_MODEL) -> None:
    """Fetch a SAM 2.1 model, or `"lama"`, from the Hugging Face hub, unless it is here already."""
    if model == lama.LAMA:
        if lama.needs_download(model):
            lama.download()
    elif not hub.folder_of(model):
        hub.download(model)


def export_motion(project: Project | Place, cluster: str | int, out: Place) -> None:
    """Write a motion as a Nuke .nk or a .csv: a cluster's, by name or number, or a surface's, by a mask's name."""
    project = project if isinstance(project, Project) else load_project(Path(project))
    if rider := next((mask for mask in project.masks_of(DrawnMask) if mask.surface and mask.name == cluster), None):
        write_surface_motion(rider, Shot(project.footage), Path(out))
        return
    if not project.clusters:
        raise Fault("The project has not been tracked, so it has no clusters.")
    write_motion(project.clusters, project.clusters.find(str(cluster)), Shot(project.footage), Path(out))
