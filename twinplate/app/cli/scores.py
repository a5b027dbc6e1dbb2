"""The scores of `twinplate compare`, as a table, as JSON and as a plot."""

import math
from pathlib import Path

from rich.console import Console

from twinplate.core.errors import Fault
from twinplate.core.files import atomic
from twinplate.core.media.clip import files_of
from twinplate.core.media.naming import locate
from twinplate.core.media.shot import open_clip
from twinplate.core.media.still.channels import PLAIN
from twinplate.core.quality import Score, summary

_BLOCKS = "▁▂▃▄▅▆▇█"
_ASCII_BLOCKS = "_.:-=+*#"


def columns(score: Score) -> dict[str, float | None]:
    named = {
        f"{name}_{view}" if len(score.mse) > 1 else name: value
        for name in ("psnr", "mssim")
        for view, value in getattr(score, name).items()
    }
    named |= {"mssim3d": score.mssim3d} if len(score.mse) > 1 else {}
    return {name: None if math.isnan(value) else round(value, 4) for name, value in named.items()}


def as_json(scores: dict[int, Score]) -> dict[str, object]:
    return {
        "frames": {frame: columns(score) for frame, score in scores.items()},
        "summary": columns(summary(list(scores.values()))),
    }


def _sparkline(values: list[float | None]) -> str:
    values = values[:: len(values) // 64 + 1]
    real = [value for value in values if value is not None]
    low, high = min(real, default=0), max(real, default=0)
    blocks = _ASCII_BLOCKS if Console().options.ascii_only else _BLOCKS
    bars = (" " if v is None else blocks[round(7 * (v - low) / (high - low or 1))] for v in values)
    return f"{''.join(bars)}  {low:.4g} to {high:.4g}" if real else ""


def table(scores: dict[int, Score]) -> str:
    rows = {str(frame): columns(score) for frame, score in scores.items()}
    whole = columns(summary(list(scores.values())))
    lines = [f"{'frame':8}" + "".join(f"{name:>13}" for name in whole)]
    for frame, row in (rows | {"all": whole}).items():
        lines.append(
            f"{frame:8}" + "".join(f"{'-':>13}" if value is None else f"{value:13.4f}" for value in row.values())
        )
    return "\n".join([*lines, "", *(f"{name:12}{_sparkline([row[name] for row in rows.values()])}" for name in whole)])


def plot(scores: dict[int, Score], path: Path, inputs: list[str]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 5.5), layout="constrained")
    rows = [columns(score) for score in scores.values()]
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise Fault(f"Cannot write the plot {path}: use .png, .svg or .pdf.")
    clips = (open_clip(place, PLAIN) for given in inputs for place in locate(given).values()) if path.exists() else ()
    if any(path.samefile(file) for clip in clips for file in files_of(clip)):
        raise Fault(f"{path} is source footage, which is never replaced. Choose another place for the plot.")
    upper, lower = figure.subplots(2, sharex=True)
    for name in rows[0]:
        (upper if "psnr" in name else lower).plot(list(scores), [row[name] for row in rows], ".-", label=name)
    for axes, title in ((upper, "PSNR in the mask, dB"), (lower, "MSSIM in the mask")):
        axes.set_ylabel(title)
        axes.grid(alpha=0.3)
        axes.legend()
    lower.set_xlabel("Frame")
    with atomic(path) as draft:
        figure.savefig(draft)
