"""Files of shapes, by their suffix."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from twinplate.core.errors import Fault, notices
from twinplate.core.files import atomic, reporting
from twinplate.core.media.naming import LEFT, RIGHT, describe, listed
from twinplate.core.media.still.channels import WhichLayer
from twinplate.core.motion.poses import Motion
from twinplate.core.roto.splines import Spline
from twinplate.core.shapes.formats.findings import LIMITS, Findings, Found
from twinplate.core.shapes.formats.layers import Drawing, ShotFormat
from twinplate.core.shapes.formats.nuke_reader import read_nuke
from twinplate.core.shapes.formats.nuke_writer import nuke_nodes, nuke_script
from twinplate.core.shapes.formats.silhouette_reader import read_silhouette
from twinplate.core.shapes.formats.silhouette_writer import silhouette_shapes

_READERS = {".nk": read_nuke, ".fxs": read_silhouette}
_WRITERS = {".nk": nuke_nodes, ".py": nuke_script, ".fxs": silhouette_shapes}


def holds_shapes(path: str | Path) -> bool:
    return Path(path).suffix.lower() in _READERS


def takes_shapes(path: str | Path) -> bool:
    return Path(path).suffix.lower() in _WRITERS


def check_takes_shapes(path: str | Path) -> None:
    if not takes_shapes(path):
        raise Fault(f"Cannot write shapes to {path}: the suffix must be .nk or .py for Nuke, or .fxs for Silhouette.")


def write_drawing(drawing: Drawing, stage: ShotFormat, frames: range, path: Path) -> None:
    text = _WRITERS[path.suffix.lower()](drawing, stage, frames)
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def _findings(path: Path, stage: ShotFormat, *, motion: bool) -> Findings:
    if not holds_shapes(path):
        raise Fault(f"Cannot read shapes or motion from {path}: the suffix must be .nk or .fxs.")
    with reporting("read", path), path.open("rb") as file:
        data = file.read(LIMITS.most_bytes + 1)
    if len(data) > LIMITS.most_bytes:
        raise Fault(f"{path} is larger than the limit of {LIMITS.most_bytes // 10**6} MB for shapes.")
    findings = Findings(stage)
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            _READERS[path.suffix.lower()](data, findings, motion=motion)
    except (ValueError, FloatingPointError) as error:
        raise Fault(f"Cannot read the shapes in {path}: {error}.") from error
    if elsewhere := findings.keyed_elsewhere:
        keyed = "-".join(f"{time:g}" for time in elsewhere)
        findings.remarks.append(f"Its keys lie on frames {keyed}, and the shot has {describe(stage.frames)}.")
    return findings


def _chosen(findings: Findings, path: Path, names: str | None) -> list[Found]:
    """What is named, hidden or not; or else all that shows."""
    if not names:
        for found in findings.shapes:
            if found.hidden:
                findings.lack("what is hidden or disabled", "/".join(found.names))
        return [found for found in findings.shapes if not found.hidden]
    known = list(dict.fromkeys(name for found in findings.shapes for name in found.names))
    wanted = {names} if names in known else {name.strip() for name in names.split(",")}
    if known and (unknown := sorted(wanted - set(known))):
        raise WhichLayer(f"{path} has no node, layer or shape {unknown[0]!r}. It has {listed(known, 20)}.", known)
    return [found for found in findings.shapes if wanted & set(found.names)]


def _report(findings: Findings, path: Path, missing: str | None) -> None:
    """Name all that was passed over. If something is `missing`, that is a fault."""
    lacks = [f"{what} ({listed(list(dict.fromkeys(names)))})" for what, names in findings.lacks.items()]
    passed_over = f" It holds what Twinplate cannot represent or leaves out: {'; '.join(lacks)}." if lacks else ""
    if missing:
        raise Fault(f"{path} has no {missing} that can be used.{passed_over}")
    if passed_over or findings.remarks:
        notices.warning(" ".join([f"Read {path}.{passed_over}", *dict.fromkeys(findings.remarks)]))


def read_shapes(path: Path, stage: ShotFormat, names: str | None = None) -> list[Spline]:
    """From the bottom up. Each has the eye that the file gives it, if any, and its poses name no view.

    `names` are of nodes, layers or shapes, with commas between them.
    """
    findings = _findings(path, stage, motion=False)
    chosen = _chosen(findings, path, names)
    _report(findings, path, None if chosen else "shapes")
    return [replace(found.spline, eye=found.eye) for found in chosen]


def read_motion(path: Path, stage: ShotFormat, names: str | None = None) -> Motion:
    """That of a file's first corner pin, or else of its first shape that rides on a layer; in each eye that has one."""
    findings = _findings(path, stage, motion=True)
    moving = [found for found in _chosen(findings, path, names) if found.spline.motion]
    by_eye = {found.eye or LEFT: found for found in reversed(moving)}
    if len(moving) > len(by_eye):
        findings.remarks.append(f"The motion is that of {listed(['/'.join(one.names) for one in by_eye.values()])}.")
    _report(findings, path, None if moving else "motion")
    motions: Sequence[Motion | None] = [by_eye[eye].spline.motion for eye in (LEFT, RIGHT) if eye in by_eye]
    poses = [[motion.pose(0, frame) for frame in stage.frames] for motion in motions if motion]
    return Motion(stage.frames[0], np.array(poses))
