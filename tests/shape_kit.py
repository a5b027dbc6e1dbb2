"""Small shapes whose mattes are known."""

import numpy as np
from footage import write_sequence

from twinplate import open_shot
from twinplate.core.document.drawn_mask import DrawnMask
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, coverage
from twinplate.core.roto.splines import FEATHER, POINT, Pose, Spline, Style, with_feather

FRAME = Box.of((64, 48))


def polygon(*corners):
    return with_feather(np.array(corners, float)[:, None].repeat(3, axis=1))


def circle(x, y, radius, feather=0.0):
    turns = np.arange(4) * np.pi / 2
    points, tangents = (radius * np.column_stack([np.cos(t), np.sin(t)]) for t in (turns, turns + np.pi / 2))
    knots = with_feather(np.stack([points - 0.5523 * tangents, points, points + 0.5523 * tangents], axis=1))
    knots[:, FEATHER] = knots[:, POINT] * (1 + feather / radius)
    return knots + np.array((x, y))


def shape(keys, view="main", timing="linear", lifetime=None, **style):
    poses = tuple(Pose.of(view, frame, knots, timing) for frame, knots in keys.items())
    return Spline(poses, style=Style(**style), lifetime=lifetime)


def mask_of(*shapes, name="m", **fields):
    return DrawnMask(name=name, **fields).with_marks((), shapes)


def drawn(mask, frame=0, view="main", box=FRAME):
    return coverage(mask.matte(ViewFrame(view, frame), box, None), box).astype(int)


def blank_shot(folder, frames=12, views=("main",), size=FRAME.size):
    for view in views:
        write_sequence(folder / f"shot/{view}/{{}}.png", np.zeros((frames, *size[::-1], 3), np.uint8))
    return open_shot(folder / "shot" if views[1:] else folder / "shot" / views[0])


def overlap(first, second):
    return ((first > 127) & (second > 127)).sum() / ((first > 127) | (second > 127)).sum()
