"""Finding an object from one gesture, with no model, against known mattes."""

import pytest
from test_following import overlap, strider, work_on

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Box, coverage
from twinplate.core.pipeline.pointing import pointed_at
from twinplate.core.roto.strokes import Prompt

FRAME = Box.of((200, 120))
GESTURES = {
    "box": Prompt(box=Box(28, 10, 84, 116)),
    "click": Prompt(on=((55, 45),)),
    "stroke": Prompt(on=tuple((55, y) for y in range(30, 60, 2))),
}


def shape_of(work, frame, prompt):
    return coverage(pointed_at(work, ViewFrame("main", frame), prompt, "auto"), FRAME) > 127


@pytest.mark.parametrize("gesture", GESTURES)
def test_one_gesture_finds_a_walker(tmp_path, gesture):
    frames, alphas = strider()
    work = work_on(tmp_path / "shot", frames, {})
    assert overlap(shape_of(work, 14, GESTURES[gesture]), alphas[4] > 0.5) > 0.8


def test_a_loose_box_leaves_out_what_stands_still_beside_a_slow_walker(tmp_path):
    frames, alphas = strider(speed=1)
    work = work_on(tmp_path / "shot", frames, {})
    assert overlap(shape_of(work, 14, Prompt(box=Box(8, 6, 90, 116))), alphas[4] > 0.5) > 0.8
