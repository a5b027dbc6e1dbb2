"""Each stage of the default fill against known truth, on plates in memory."""

import cv2
import numpy as np
import pytest
from footage import pan, psnr, quantised, square, texture

from twinplate.core.extent import ViewFrame
from twinplate.core.fill.auto.bridging import bridged
from twinplate.core.fill.auto.candidates import Candidate, FillArea
from twinplate.core.fill.auto.composition import composed
from twinplate.core.fill.auto.exposure import lights
from twinplate.core.fill.auto.fusion import fused
from twinplate.core.fill.auto.grain import measured_grain
from twinplate.core.fill.auto.routes.chains import chain, chains_of, link
from twinplate.core.fill.auto.routes.layers import along_layers
from twinplate.core.fill.auto.routes.momentum import with_momentum
from twinplate.core.fill.auto.routes.motion import motion_field, unbroken_motion
from twinplate.core.fill.auto.routes.visibility import LOST, OCCLUDED, visibility
from twinplate.core.fill.auto.specks import remove_specks
from twinplate.core.fill.auto.temporal_smoothing import smoothing
from twinplate.core.fill.engines import ENGINES
from twinplate.core.fill.pixels.analysis_window import AnalysisWindow
from twinplate.core.fill.plates import ArrayPlates
from twinplate.core.fitting import robust_least_squares
from twinplate.core.geometry import Box
from twinplate.core.media.patch import Origin, Patch, Provenance

HOLE = square(96, 128, 50, 35, 24)
HOLE_BOX = Box(50, 35, 74, 59)
AT = ViewFrame("main", 4)


def plates_of(frames, hole=HOLE):
    """With magenta in the hole, which would show if it were read."""
    spoilt = np.where(hole[..., None] > 0, np.uint8((255, 0, 255)), frames)
    return ArrayPlates({"main": spoilt}, {"main": np.broadcast_to(hole, frames.shape[:3])})


def test_motion_under_the_hole_is_that_around_it():
    motion = motion_field(plates_of(pan(9, 96, 128, speed=3)), AT, AT.later(1))
    assert np.abs(motion.flow_at(HOLE_BOX.grid()) - (-3, 0)).max() < 0.1


def test_no_motion_crosses_a_cut_or_the_end_of_the_shot():
    plates = plates_of(np.concatenate([pan(5, 96, 128), pan(1, 96, 128, seed=1)]))
    assert unbroken_motion(plates, AT, AT.later(-1))
    assert not unbroken_motion(plates, AT, AT.later(1))
    assert not unbroken_motion(plates, AT.later(1), AT.later(2))


def test_a_pixel_is_in_view_unless_it_is_by_the_hole_or_outside_the_frame():
    places = np.float32([(10, 10), (60, 40), (49, 40), (46, 40), (-2, 10)])
    assert visibility(plates_of(pan(5, 96, 128)), AT, places).tolist() == [1, OCCLUDED, OCCLUDED, 1, LOST]


def test_a_link_into_the_other_eye_follows_the_disparity():
    eyes = {view: pan(3, 96, 128, speed=0, start=start) for view, start in (("left", 0), ("right", 7))}
    plates = ArrayPlates(eyes, {"left": np.array([HOLE] * 3), "right": np.array([0 * HOLE] * 3)})
    matches = link(plates, ViewFrame("left", 1), ViewFrame("right", 1)).over(HOLE_BOX)
    assert (matches.steps == 1).all()
    assert np.abs(matches.places - HOLE_BOX.grid() - (-7, 0)).max() < 0.2


@pytest.mark.parametrize("method", ["chain", "layers", "momentum"])
def test_each_way_to_a_source_ends_where_the_pan_reveals_the_pixel(method):
    plates = plates_of(pan(16, 96, 128, speed=4))
    if method == "chain":
        matches = chain(plates, AT, 1).over(HOLE_BOX)
    else:
        matches = (
            along_layers(plates, AT, 1, HOLE_BOX)[0] if method == "layers" else with_momentum(plates, AT, 1, HOLE_BOX)
        )
    found = matches.steps > 0
    assert found.mean() > 0.98
    travel = (matches.places - HOLE_BOX.grid())[found]
    assert np.percentile(np.abs(travel - np.outer(matches.steps[found], (-4, 0))), 95) < 0.5
    assert matches.places[found][:, 0].max() < HOLE_BOX.x0


def test_a_chain_stops_where_the_sources_end():
    plates = plates_of(pan(16, 96, 128, speed=4))
    plates.source_frames = range(7)
    steps = chain(plates, AT, 1).over(HOLE_BOX).steps
    assert (steps.max(), steps[12, -1]) == (2, OCCLUDED)


def test_exposure_is_followed_from_frame_to_frame():
    light = 0.95 ** np.arange(9)
    frames = quantised(pan(9, 96, 128, dtype="float32") * light[:, None, None, None], "uint8")
    assert lights(plates_of(frames), AT, 1, 3)[3].gain == pytest.approx(0.95**-3, rel=0.01)


def test_grain_is_measured_at_its_true_strength():
    wall = np.repeat(texture(96, 128, blur=6)[None], 6, axis=0)
    frames = quantised((wall + np.random.default_rng(0).normal(0, 4 / 255, wall.shape)).clip(0, 1), "uint8")
    covariance, _ = measured_grain(plates_of(frames), AT)
    assert 255 * np.sqrt(np.diag(covariance)) == pytest.approx(4, rel=0.25)


def area_of(truth):
    known = HOLE == 0
    return FillArea(truth * known[..., None], known, AnalysisWindow.over(Box.of((128, 96))))


def candidate(values, frames):
    shape = values.shape[:2]
    origin = np.full(shape, Origin.THIS_EYE, np.uint8)
    return Candidate(
        values,
        np.ones(shape, np.float32),
        np.full(shape, frames, np.int32),
        origin,
        (np.sign(frames), "main"),
        np.zeros((*shape, 4), np.float32),
    )


def test_fusion_prefers_what_meets_the_ring_and_records_it():
    truth = texture(96, 128)
    result = fused([candidate(texture(96, 128, seed=1), -1), candidate(truth, 5)], area_of(truth))
    assert psnr(result.values, truth, HOLE > 0, white=1) > 38
    assert (result.provenance.frames[HOLE > 0] == 5).all()


def test_fusion_relights_a_source_and_is_surer_when_two_agree():
    truth = texture(96, 128)
    assert psnr(fused([candidate(truth + 0.1, 1)], area_of(truth)).values, truth, HOLE > 0, white=1) > 38
    alone, together = (fused([candidate(truth, f) for f in frames], area_of(truth)) for frames in ((1,), (1, -1)))
    assert together.provenance.confidence[47, 62] > 240 > 150 > alone.provenance.confidence[47, 62]


def test_bridging_moves_what_came_before_and_after_to_meet():
    truth = texture(96, 128, blur=2.5)
    grid = Box.of((128, 96)).grid()
    bump = np.exp(-((grid - (62, 47)) ** 2).sum(axis=2, keepdims=True) / 120) * (2, 0)
    astray = [cv2.remap(truth, np.float32(grid + way * bump), None, cv2.INTER_CUBIC) for way in (-1, 1)]
    moved = bridged(candidate(astray[0], -3), candidate(astray[1], 3), area_of(truth))
    for before, after in zip(astray, moved, strict=True):
        assert psnr(after.values, truth, HOLE > 0, white=1) > psnr(before, truth, HOLE > 0, white=1) + 5


def test_what_is_never_seen_is_invented_once_and_inherited():
    plates = plates_of(pan(6, 96, 128, speed=0))
    first, later = composed(plates, ViewFrame("main", 0)).patch, composed(plates, AT).patch
    assert later.invented.all()
    assert psnr(first.values, later.values, white=1) > 45


def test_temporal_smoothing_takes_back_a_passing_error():
    plates = plates_of(pan(9, 96, 128, speed=0))
    patch = composed(plates, AT).patch
    flawed = patch.values.copy()
    flawed[8:16, 8:16] += 0.05
    correction = smoothing(plates, AT, Patch(patch.matte, flawed, patch.provenance))
    assert correction[11:13, 11:13].mean() < -0.025


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_every_engine_fills_plates_that_belong_to_no_project(engine):
    truth = pan(12, 96, 128)
    patch = engine.fill(plates_of(truth), AT)
    assert psnr(255 * patch.values, truth[AT.frame][HOLE_BOX.slices]) > 38


def test_a_robust_fit_ignores_a_third_of_wild_observations():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(300, 3))
    truth = np.array([(1.0, -2), (0.5, 0), (3, 1)])
    targets = design @ truth + rng.normal(0, 0.01, (300, 2))
    targets[:100] += rng.normal(5, 5, (100, 2))
    terms, noise = robust_least_squares(design, targets, stiffness=np.zeros(3), tolerance=0.01, rounds=8)
    assert terms == pytest.approx(truth, abs=0.005)
    assert noise < 0.03


@pytest.mark.parametrize(("age", "stays"), [(1, True), (30, False)])
def test_a_speck_from_long_ago_goes_and_a_thin_line_stays(age, stays):
    values = np.full((40, 40, 3), 0.6, np.float32)
    values[15, 14:16] = values[24, :] = 0.1
    provenance = Provenance.invented((40, 40))
    hole = square(40, 40, 8, 8, 24) > 0
    provenance.took(np.ones_like(hole), age, Origin.THIS_EYE, 0.5)
    remove_specks(values, values[..., 0].copy(), ~hole, provenance)
    assert values[15, 14, 0] == pytest.approx(0.1 if stays else 0.6)
    assert values[24] == pytest.approx(0.1)


@pytest.mark.parametrize(("speed", "reach"), [(3, 6), (1, 24)])
def test_sources_are_sought_no_farther_than_the_hole_needs(speed, reach):
    plates = plates_of(pan(60, 96, 128, speed=speed))
    at = ViewFrame("main", 30)
    assert chains_of(plates, at, plates.hole(at)).reach == reach
