"""Score the product's results against the truth, so that a change of tuning can be judged.

    python benchmarks/quality.py --json before.json      # Scenes that it renders, mono and stereo.
    python benchmarks/quality.py --against before.json   # After a change. It fails if a mean is worse.
    python benchmarks/quality.py DAVIS --length 30       # Real footage.
    python benchmarks/quality.py --only planar crossing  # Some features, some clips, or both.

A folder must be laid out as DAVIS is: JPEGImages/CLIP/*.jpg and Annotations/CLIP/*.png, with or without a level
called 480p. Real footage has no true plate, so a hole is laid over its background and filled.

Rendered scenes are flat cards under even light. They show what a change breaks, but only real footage shows
that it helps. To score another feature, write a function from a Clip to its measures, and add it to FEATURES.
"""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import neg, pos
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

import twinplate
from twinplate.resources.demo import EYES, Card, Demo, Truth

RENDERED_SIZE = (480, 270)
RENDERED_LENGTH = 30
HOLE_RADII = (0.07, 0.18)
"""Of the ellipse that is laid over real footage, as shares of the width and the height: about a person."""
HOLE_TRAVEL = (0.25, 0.75)
"""Its centre crosses between these shares of the width."""
HOLE_COLOUR = (255, 0, 255)
"""Painted into it, so that a fill which reads the hole scores badly."""
GRAIN_BLUR = 1.5
"""Pixels. Flicker is measured after this blur, since fresh grain is meant to differ in every frame."""
VISIBLE_CHANGE = 8
"""In 8-bit levels. A smaller one hides in the grain."""

Scores = dict[str, float]
"""By measure."""
Table = dict[str, Scores]
"""By clip."""


class Clip(NamedTuple):
    """Pictures are (views, frames, height, width, 3) 8-bit RGB, and masks the same in booleans, less the last axis."""

    shot: np.ndarray
    matte: np.ndarray
    """Of the object to be followed."""
    spoiled: np.ndarray
    """The shot that is to be filled."""
    hole: np.ndarray
    plate: np.ndarray
    """What filling that should give."""
    shadowed: Callable[[], np.ndarray] | None = None
    """Renders the shot again with the object's shadow. Real footage has no truth for that."""


class Lingering(Demo):
    """The walker hardly moves, so some of what they hide is never seen. The van stays out of the picture."""

    def walker_at(self, time: float) -> list[Card]:
        return super().walker_at(0.7 + 0.05 * time)

    def van_at(self, time: float) -> Card:
        return super().van_at(0)


def rendered(scene: type[Demo], length: int | None, *, seed: int, eyes: int) -> Clip:
    def truths_of(demo: Demo) -> list[list[Truth]]:
        return [[demo.truth(view, frame) for frame in demo.frames[:length]] for view in list(EYES)[:eyes]]

    def shadowed() -> np.ndarray:
        return np.array([[truth.shot for truth in view] for view in truths_of(sunny)])

    sunny = scene(RENDERED_SIZE, RENDERED_LENGTH, seed)
    truths = truths_of(replace(sunny, shade=0))
    shot = np.array([[truth.shot for truth in view] for view in truths])
    plate = np.array([[truth.plate for truth in view] for view in truths])
    walker = np.array([[truth.walker for truth in view] for view in truths])
    return Clip(shot, matte=walker > 127, spoiled=shot, hole=walker > 0, plate=plate, shadowed=shadowed)


RENDERED_CLIPS = {
    "crossing": partial(rendered, Demo, seed=1, eyes=1),
    "crossing-stereo": partial(rendered, Demo, seed=2, eyes=2),
    "lingering": partial(rendered, Lingering, seed=3, eyes=1),
    "lingering-stereo": partial(rendered, Lingering, seed=4, eyes=2),
}


def read_rgb(path: Path) -> np.ndarray:
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)


def crossing_hole(count: int, height: int, width: int) -> np.ndarray:
    y, x = np.ogrid[:height, :width]
    across, down = np.multiply(HOLE_RADII, (width, height))
    centres = width * np.linspace(*HOLE_TRAVEL, count)
    return np.array([np.hypot((x - centre) / across, (y - height / 2) / down) < 1 for centre in centres])


def filmed(pictures: Path, annotations: Path, length: int | None) -> Clip:
    """All annotated objects count as one. The hole passes behind them, so that what it hides is background."""
    files = sorted(annotations.glob("*.png"))[:length]
    shot = np.array([[read_rgb(pictures / f"{file.stem}.jpg") for file in files]])
    matte = np.array([[read_rgb(file).any(axis=-1) for file in files]])
    hole = crossing_hole(*matte.shape[1:]) & ~matte
    spoiled = shot.copy()
    spoiled[hole] = HOLE_COLOUR
    return Clip(shot, matte, spoiled, hole, plate=shot)


def filmed_clips(folder: Path) -> dict[str, Callable[[int | None], Clip]]:
    """Those with more than one annotation, since the first is only the key."""
    level = "480p" if (folder / "Annotations" / "480p").is_dir() else ""
    return {
        annotations.name: partial(filmed, folder / "JPEGImages" / level / annotations.name, annotations)
        for annotations in sorted((folder / "Annotations" / level).glob("*"))
        if len(list(annotations.glob("*.png"))) > 1
    }


def psnr(result: np.ndarray, plate: np.ndarray, hole: np.ndarray) -> float:
    """In decibels, over all the hole's pixels together. The error of rounding to 8 bits keeps it finite."""
    error = np.mean((result[hole].astype(float) - plate[hole]) ** 2)
    return 10 * np.log10(255**2 / max(error, 1 / 12))


def detail(result: np.ndarray, plate: np.ndarray, hole: np.ndarray) -> float:
    """The hole's fine contrast over the truth's. PSNR rewards a blur, which this shows as less than 1."""

    def contrast(pictures: np.ndarray) -> float:
        total = 0.0
        for index in np.ndindex(hole.shape[:2]):
            total += np.abs(cv2.Laplacian(pictures[index], cv2.CV_32F))[hole[index]].sum(dtype=float)
        return total

    return contrast(result) / contrast(plate)


def flicker(result: np.ndarray, plate: np.ndarray, hole: np.ndarray) -> float:
    """In 8-bit levels: how much the error changes from frame to frame, at the pixels that stay in the hole."""
    changes = []
    for made, wanted, holes in zip(result, plate, hole, strict=True):
        errors = [cv2.GaussianBlur(error, (0, 0), GRAIN_BLUR) for error in made.astype(np.float32) - wanted]
        for frame in range(1, len(errors)):
            changes.append(np.abs(errors[frame] - errors[frame - 1])[holes[frame] & holes[frame - 1]])
    return np.concatenate(changes).mean(dtype=float)


def jaccard(found: np.ndarray, matte: np.ndarray) -> float:
    """J: intersection over union in each picture, averaged. An object that is rightly absent scores 1."""
    shared = (found & matte).sum(axis=(-2, -1))
    either = (found | matte).sum(axis=(-2, -1))
    return np.where(either, shared / np.maximum(either, 1), 1).mean()


def spill(result: np.ndarray, plate: np.ndarray, area: np.ndarray) -> float:
    """In per cent of the area that the object and its shadow cover: how much else was visibly changed."""
    changed = np.abs(result.astype(np.int16) - plate).max(axis=-1) > VISIBLE_CHANGE
    return 100 * (changed & ~area).sum() / area.sum()


def as_given(views: np.ndarray) -> np.ndarray:
    """The API takes a mono shot without the axis of views."""
    return views[0] if len(views) == 1 else views


def score_fill(clip: Clip, engine: str) -> Scores:
    result = twinplate.clean(as_given(clip.spoiled), as_given(clip.hole), engine=engine).reshape(clip.plate.shape)
    touched = (result != clip.spoiled).any(axis=-1) & ~clip.hole
    return {
        "psnr": psnr(result, clip.plate, clip.hole),
        "detail": detail(result, clip.plate, clip.hole),
        "flicker": flicker(result, clip.plate, clip.hole),
        "outside": touched.sum(),
    }


def score_removal(clip: Clip) -> Scores:
    """From the object's true masks, which leave its shadow out."""
    shot = clip.shadowed()
    result = twinplate.remove(as_given(shot), as_given(clip.matte)).reshape(shot.shape)
    shadow = (shot != clip.shot).any(axis=-1) & ~clip.hole
    return {
        "object": psnr(result, clip.plate, clip.hole),
        "shadow": psnr(result, clip.plate, shadow),
        "spill": spill(result, clip.plate, clip.hole | shadow),
    }


def score_masks(clip: Clip) -> Scores:
    """From one key, on the first frame in which the first eye sees the object. That frame is not scored."""
    first_eye = clip.matte[0]
    key = int(first_eye.any(axis=(1, 2)).argmax())
    found = twinplate.roto(as_given(clip.shot), {key: first_eye[key]}).reshape(clip.matte.shape) > 127
    return {"J": jaccard(found[:, key + 1 :], clip.matte[:, key + 1 :])}


class Measure(NamedTuple):
    merit: Callable[[float], float]
    """Turns a score into a number of which more is better."""
    tolerance: float
    """A loss of merit up to this is not called worse."""


class Feature(NamedTuple):
    score: Callable[[Clip], Scores]
    measures: dict[str, Measure]
    by_default: bool = True


FILL_MEASURES = {
    "psnr": Measure(pos, 0.05),
    "detail": Measure(lambda ratio: -abs(ratio - 1), 0.02),
    "flicker": Measure(neg, 0.05),
    "outside": Measure(neg, 0),
}
REMOVAL_MEASURES = {"object": Measure(pos, 0.05), "shadow": Measure(pos, 0.05), "spill": Measure(neg, 0.2)}
FEATURES = {
    "fill": Feature(partial(score_fill, engine="auto"), FILL_MEASURES),
    "planar": Feature(partial(score_fill, engine="planar"), FILL_MEASURES, by_default=False),
    "exemplar": Feature(partial(score_fill, engine="exemplar"), FILL_MEASURES, by_default=False),
    "removal": Feature(score_removal, REMOVAL_MEASURES, by_default=False),
    "masks": Feature(score_masks, {"J": Measure(pos, 0.002)}),
}


def means(table: Table, measures: dict[str, Measure]) -> Scores:
    return {name: fmean(scores[name] for scores in table.values()) for name in measures}


def worse_measures(now: Table, before: Table, measures: dict[str, Measure]) -> list[str]:
    """Those whose merit has fallen, on average over the clips."""
    return [
        name
        for name, (merit, tolerance) in measures.items()
        if fmean(merit(before[clip][name]) - merit(now[clip][name]) for clip in now) > tolerance
    ]


def print_table(title: str, now: Table, before: Table | None, measures: dict[str, Measure]) -> None:
    """With the change beside each score, if there are earlier ones."""
    now = now | {"mean": means(now, measures)}
    before = before and before | {"mean": means(before, measures)}
    lines = [f"{title:20}" + "".join(f"{name:>10}{'':9}" for name in measures)]
    for clip, scores in now.items():
        line = f"  {clip:18}"
        for name in measures:
            change = f"{scores[name] - before[clip][name]:+.3f}" if before else ""
            line += f"{scores[name]:10.3f} {change:8}"
        lines.append(line)
    print(*(line.rstrip() for line in lines), sep="\n")


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, help="real footage, in place of the rendered scenes")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help=f"clips, or any of {', '.join(FEATURES)}")
    parser.add_argument("--length", type=int, metavar="N", help="use only the first N frames of each clip")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the scores")
    parser.add_argument("--against", type=Path, metavar="FILE", help="compare with scores that were written earlier")
    options = parser.parse_args(words)

    clips = filmed_clips(options.folder) if options.folder else RENDERED_CLIPS
    if not clips:
        parser.error(f"{options.folder} has no clips under Annotations")
    if unknown := set(options.only) - FEATURES.keys() - clips.keys():
        parser.error(f"no feature or clip is called {', '.join(sorted(unknown))}")
    if options.folder and "removal" in options.only:
        parser.error("removal is scored only on the rendered scenes, whose shadows are known")
    if options.length is not None and options.length < 2:
        parser.error("a clip needs at least two frames")
    defaults = [name for name, feature in FEATURES.items() if feature.by_default]
    chosen_features = [name for name in FEATURES if name in options.only] or defaults
    chosen_clips = [name for name in clips if name in options.only] or list(clips)
    earlier = {}
    if options.against:
        saved = json.loads(options.against.read_text())
        if saved["length"] != options.length:
            parser.error(f"{options.against} was scored with another --length")
        earlier = saved["scores"]
        if not all(earlier.get(feature, {}).keys() >= set(chosen_clips) for feature in chosen_features):
            parser.error(f"{options.against} lacks some of these features or clips; choose with --only")

    tables: dict[str, Table] = {feature: {} for feature in chosen_features}
    for name in chosen_clips:
        print(f"Scoring {name}", file=sys.stderr)
        clip = clips[name](options.length)
        for feature, table in tables.items():
            table[name] = {measure: float(score) for measure, score in FEATURES[feature].score(clip).items()}
    if options.json:
        options.json.write_text(json.dumps({"length": options.length, "scores": tables}, indent=2))

    worse = []
    for feature, table in tables.items():
        measures = FEATURES[feature].measures
        before = {name: earlier[feature][name] for name in table} if earlier else None
        print_table(feature, table, before, measures)
        if before:
            worse += [f"{feature} {name}" for name in worse_measures(table, before, measures)]
    if earlier:
        print(f"Worse: {', '.join(worse)}." if worse else "Nothing is worse.")
    return 1 if worse else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
