"""Shapes out to Nuke and Silhouette, and in from them."""

import contextlib
import re
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from shape_kit import FRAME, blank_shot, circle, drawn, mask_of, polygon, shape

from twinplate import Fault, Project
from twinplate.core.document.edits import imported_mask
from twinplate.core.document.shape_files import imported_motion
from twinplate.core.errors import WhichEye
from twinplate.core.export.shapes import write_shapes
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import transform, translation
from twinplate.core.motion.poses import Motion
from twinplate.core.roto.splines import FEATHER, POINT
from twinplate.core.shapes.formats.findings import LIMITS

SUFFIXES = pytest.mark.parametrize("suffix", [".nk", ".fxs"])
KEYED = (1001, 1003, 1007, 1008, 1012)


@pytest.fixture(scope="module")
def shot(tmp_path_factory):
    return blank_shot(tmp_path_factory.mktemp("shapes"))


def turning(perspective=0.0):
    poses = [[[1, -0.02 * t, 0.7 * t], [0.02 * t, 1 - 0.01 * t, -0.3 * t], [perspective * t, 0, 1]] for t in range(12)]
    return Motion(1001, np.array([poses, translation(-3.3, 0) @ np.array(poses)]))


def wobbling(seed=0, view="main", reach=0.0, **settings):
    rng = np.random.default_rng(seed)
    keys = {frame: circle(28, 22, 12, reach) + rng.normal(0, 2, (4, 1, 2)) for frame in KEYED}
    return shape(keys, view, **settings)


def written(shot, suffix, *masks, frames=None):
    path = shot.clips[0].file(1001).parents[2] / f"shapes{suffix}"
    write_shapes(Project(shot.footage, masks=masks), shot, path, frames)
    return path


def read(shot, text, suffix=".nk", **choice):
    path = shot.clips[0].file(1001).parents[2] / f"given{suffix}"
    path.write_text(text, encoding="utf-8")
    return imported_mask(path, shot, **choice)


def assert_same(first, second, shot, frames=None, levels=1):
    for view in shot.views:
        for frame in frames or shot.frames:
            assert np.abs(drawn(first, frame, view) - drawn(second, frame, view)).max() <= levels


@SUFFIXES
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"timing": "ease", "feather": -2.5, "opacity": 60},
        {"timing": "hold", "invert": True, "lifetime": (1002, 1009)},
        {"reach": 4, "shutter": 90, "falloff": "linear"},
        {"closed": False, "width": 3.5, "feather": 1},
    ],
)
@pytest.mark.parametrize("motion", [Motion.fixed(), turning(1e-4)])
def test_five_keys_go_out_as_five_and_come_back_as_the_same_matte(shot, suffix, settings, motion):
    mask = mask_of(wobbling(**settings), motion=motion)
    path = written(shot, suffix, mask)
    if suffix == ".nk":
        assert set(re.findall(r"\{px \{(.*)\}", path.read_text())) == {" ".join(map(str, KEYED))}
    else:
        assert len(ElementTree.parse(path).findall(".//Path")) == len(KEYED)
    back = imported_mask(path, shot)
    assert tuple(pose.frame for pose in back.splines[0].poses) == KEYED
    assert_same(mask, back, shot)


@SUFFIXES
@given(st.lists(st.sampled_from(["linear", "ease", "hold"]), min_size=5, max_size=5), st.integers(1001, 1012))
@settings(max_examples=12)
def test_a_range_of_frames_keeps_mixed_timings_and_lives_only_there(shot, suffix, timings, first):
    spline = wobbling()
    poses = tuple(replace(pose, timing=timing) for pose, timing in zip(spline.poses, timings, strict=True))
    mask = mask_of(replace(spline, poses=poses), motion=turning())
    frames = range(first, min(first + 6, 1013))
    back = imported_mask(written(shot, suffix, mask, frames=frames), shot)
    assert back.splines[0].lifetime == (frames[0], frames[-1])
    assert {pose.frame for pose in back.splines[0].poses} <= set(frames)
    for at in (ViewFrame("main", frame) for frame in frames):
        assert back.all_knots(at)[0] == pytest.approx(mask.all_knots(at)[0], abs=1e-4)


@SUFFIXES
def test_roles_and_inverts_give_the_projects_matte(shot, suffix):
    ring = shape({1001: circle(20, 24, 14)}), shape({1001: circle(20, 24, 5)}, holdout=True)
    outside = mask_of(*ring, invert=True, lifetime=(1001, 1004))
    kept = mask_of(shape({1001: circle(50, 10, 7)}), role="keep", feather=3)
    extra = mask_of(shape({1001: circle(50, 10, 2)}), role="matte")
    avoided = mask_of(shape({1001: circle(20, 34, 3)}), role="avoid")
    back = imported_mask(written(shot, suffix, extra, kept, avoided, outside), shot)
    for frame in (1004, 1005):
        expected = np.maximum(np.minimum(drawn(outside, frame), 255 - drawn(kept, frame)), drawn(extra, frame))
        assert np.array_equal(drawn(back, frame), expected)


@SUFFIXES
@pytest.mark.parametrize("invert", [False, True])
def test_a_masks_grow_and_feather_go_into_its_shape(shot, suffix, invert):
    mask = mask_of(shape({1001: circle(30, 24, 14)}), grow=3, feather=4, invert=invert)
    [spline] = (back := imported_mask(written(shot, suffix, mask), shot)).splines
    assert spline.style.invert == invert
    assert np.abs(drawn(back, 1001) - drawn(mask, 1001)).sum() / 255 < 0.6 * 2 * np.pi * 14


def test_what_one_stack_cannot_keep_apart_is_named(shot, caplog):
    ring = shape({1001: circle(20, 24, 14)}), shape({1001: circle(20, 24, 5)}, holdout=True)
    written(shot, ".nk", mask_of(*ring, name="first"), mask_of(*ring, name="second"))
    assert "cut out of second also acts" in caplog.text


@SUFFIXES
def test_each_eye_gets_its_own_shapes(tmp_path, suffix):
    pair = blank_shot(tmp_path, views=("left", "right"))
    mask = mask_of(wobbling(view="left"), motion=turning(), offset=0.5)
    assert_same(mask, imported_mask(written(pair, suffix, mask), pair), pair)
    assert_same(mask, imported_mask(written(pair, f".%V{suffix}", mask), pair), pair)
    lone = written(blank_shot(tmp_path / "mono"), suffix, mask_of(wobbling()))
    with pytest.raises(WhichEye):
        imported_mask(lone, pair)
    assert [drawn(imported_mask(lone, pair, "right"), 1001, view).any() for view in pair.views] == [False, True]


def bits(value):
    return "x" + struct.pack(">f", value).hex()


def roto(*elements, knobs=""):
    """In the forms that Nuke itself saves."""
    root = f"{{layer Root {{f 512}} {{t {bits(32)} {bits(24)}}} {{a}} {' '.join(elements)}}}"
    return f"push $cut_paste_input\nRotoPaint {{\ncurves {{{{{{v x3f99999a}} {{f 0}} {{n {root}}}}}}}\n{knobs}\n}}\n"


def diamond(name="Bezier1", feather="idem", attributes="", basis="bezier", transform="{tx 1001 20 20}"):
    corners = [f"{{{bits(x)} {bits(y)}}}" for x, y in ((20, 10), (30, 20), (20, 30), (10, 20))]
    points = " ".join(f"{{0 0}} {corner} {{0 0}}" if basis == "bezier" else corner for corner in corners)
    outline = f"{{cc {{f 8192}} {{px {bits(1001)} {points}}}}}"
    return f"{{curvegroup {name} 512 {basis} {{{outline} {feather}}} {transform} {{a {attributes}}}}}"


def test_nuke_layers_shift_and_their_pivots_do_not(shot):
    run = f"{{r {{{{{{{bits(1001)} {bits(7)} -}} 11}}}}}}"
    across = f"{{{{{bits(1001)} 0 0 1 {bits(2)} 1}} {{{bits(1002)} {bits(2)} -}} {{1012 2 -}}}}"
    feather = "{cc {f 8192} {px 1001 {0 0} {0 -3} {0 0}" + " {0 0}" * 9 + "}}"
    inner = diamond(feather=feather, transform="{tx 1001 20 20 0 {{1 -}} {{" + bits(-5) + " -}}}")
    mask = read(shot, roto(f"{{layer t1 {{f 512}} {{t {run} {run} 0 {across} 4}} {{a}} {inner}}}"))
    knots = mask.all_knots(ViewFrame("main", 1005))[0]
    assert knots[0, POINT].tolist() == pytest.approx((23 - 0.5, 48 - 9 - 0.5))
    assert (knots[0, FEATHER] - knots[0, POINT]).tolist() == pytest.approx((0, 3))
    assert len(mask.splines[0].poses) == 1


def test_nuke_turns_and_scales_about_the_pivot(shot):
    mask = read(shot, roto(diamond(transform="{tx 1001 20 20 0 0 0 0 0 0 90 1 2}")))
    assert mask.all_knots(ViewFrame("main", 1001))[0][0, POINT].tolist() == pytest.approx((39.5, 27.5))


def test_a_smooth_nuke_curve_gets_the_keys_that_it_needs(shot):
    path = "{{{0 0 1 4 1} {20 1 1 1 1} {10 -}} 5}"
    points = f"{{0 0}} {path} {{0 0}} {{0 0}} {{9 9}} {{0 0}}"
    mask = read(
        shot, roto(f"{{curvegroup B 512 bezier {{{{cc {{f 8192}} {{px {{1001 1009 1012}} {points}}}}} idem}}}}")
    )
    halfway = mask.all_knots(ViewFrame("main", 1005))[0][0, POINT, 0] + 0.5
    assert halfway == pytest.approx(10 + 8 * (4 - 1) / 8, abs=LIMITS.tolerance)


def test_all_that_cannot_be_represented_is_named(shot, caplog):
    odd = diamond("Odd", attributes="ff 5 bm 13 opc {=parent.mix 1} fx {{1001 1} {1009 3}}")
    stroke = "{cubiccurve Brush1 512 catmullrom {cc {f 2080} {p {1 2 1}}} {t 0} {a}}"
    text = roto(odd, stroke, diamond("Soft", basis="bspline")) + roto(diamond(), knobs="name Off\ndisable true")
    mask = read(shot, text + 'Blur {\nsize 3\nlabel "a \\{ b"\nname Blur1\n}')
    assert [spline.name for spline in mask.splines] == ["Soft", "Odd"]
    for words in ("falloff", "blending mode", "expression", "animated feather", "Brush1", "B-spline", "Off/", "Blur1"):
        assert words in caplog.text
    assert [spline.name for spline in read(shot, text, layer="Off").splines] == ["Bezier1"]
    with pytest.raises(Fault, match="no node, layer or shape 'Of'"):
        read(shot, text, layer="Of")


def corner_pin():
    corners = ((10, 10), (30, 10), (30, 30), (10, 30))
    knobs = (f"to{n} {{{{curve x1001 {x} {x + 2} L x1012 {x + 22}}} {y}}}" for n, (x, y) in enumerate(corners, 1))
    return "CornerPin2D {\n" + "\n".join(knobs) + "\nfrom2 {{width} 0}\nfrom3 {{width} {height}}\n}"


MATRIX_PIN = """CornerPin2D {
transform_matrix { {1 0 0 {curve x1001 0 x1012 22}} {0 1 0 {curve L x1001 0 x1012 11}} {0 0 1 0} {0 0 0 1} }
}"""


def test_a_corner_pin_is_a_motion_and_a_mask(shot):
    text = corner_pin()
    expected = drawn(mask_of(shape({1002: polygon((11.5, 17.5), (31.5, 17.5), (31.5, 37.5), (11.5, 37.5))})), 1002)
    assert np.array_equal(drawn(read(shot, text), 1002), expected)
    motion = imported_motion(shot.clips[0].file(1001).parents[2] / "given.nk", shot)
    assert transform(motion.between((0, 1001), (0, 1007)), np.zeros(2)) == pytest.approx((12, 0), abs=1e-6)
    with pytest.raises(Fault, match=r"expression 'Tracker1\.x'"):
        read(shot, text.replace("{width}", "{Tracker1.x}"))


def test_a_corner_pin_may_hold_its_motion_in_its_extra_matrix(shot, caplog):
    read(shot, MATRIX_PIN)
    motion = imported_motion(shot.clips[0].file(1001).parents[2] / "given.nk", shot)
    assert transform(motion.between((0, 1001), (0, 1007)), np.zeros(2)) == pytest.approx((12, -6), abs=1e-6)
    assert not caplog.text
    read(shot, MATRIX_PIN.replace("\n", "\nto1 {3 3}\n", 1))
    assert "an extra matrix" in caplog.text


def fxs(points, properties="", start=1001):
    path = f'<Key frame="0" interp="linear"><Path closed="True" type="Bezier">{points}</Path></Key>'
    properties += f'<Property id="path">{path}</Property>'
    body = f'<Object type="Shape" label="s"><Properties>{properties}</Properties></Object>'
    return f'<Silhouette sessionStartFrame="{start}" workRangeEnd="{start + 11}">{body}</Silhouette>'


def test_silhouette_counts_in_heights_from_the_centre_and_blinks_by_opacity(shot, caplog):
    points = "<Point>(0,0),(-0.25,0),(0.25,0)</Point><Point>(0.5,0.5),(0.5,0.5),(0.5,0.5)</Point>"
    keys = "".join(f'<Key frame="{t}" interp="hold">{value}</Key>' for t, value in ((0, 100), (2, 0), (5, 100)))
    mask = read(shot, fxs(points, f'<Property id="opacity">{keys}</Property>', start=1), ".fxs")
    assert [spline.lifetime for spline in mask.splines] == [(1001, 1002), (1006, 1012)]
    assert mask.splines[0].poses[0].knots[0] == ((19.5, 23.5), (31.5, 23.5), (43.5, 23.5))
    assert "taken for the shot's frame 1001" in caplog.text


def test_silhouettes_empty_values_are_defaults_and_its_other_transforms_are_named(shot, caplog):
    values = {"transform.matrix": "", "transform.scale": "(1.0,1.0,1.0)", "transform.pin_ur": "(1.2,0)"}
    properties = "".join(f'<Property id="{name}"><Value>{value}</Value></Property>' for name, value in values.items())
    [spline] = read(shot, fxs("<Point>(0,0)</Point><Point>(0.5,0.5)</Point>", properties), ".fxs").splines
    assert spline.poses[0].knots[0][POINT] == (31.5, 23.5)
    assert "pin_ur" in caplog.text
    assert "scale" not in caplog.text


@pytest.mark.parametrize(
    ("text", "suffix", "cause"),
    [
        ("Roto " + "{" * 5000, ".nk", "nest deeper"),
        (roto(diamond())[:-20], ".nk", "before its braces are closed"),
        (roto(diamond(transform="{t x7fc00000}")), ".nk", "number nan"),
        (roto(diamond(transform="{t 0 0 0 9e8}")), ".nk", "pixels from the frame"),
        ("Blur {size 3}", ".nk", "no shapes"),
        ("<a>" * 5000, ".fxs", "nest deeper"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><Silhouette>&b;</Silhouette>', ".fxs", "document type"),
        ("<svg/>", ".fxs", "not Silhouette's"),
        (fxs("<Point>(0,0)</Point>" * (LIMITS.most_points + 1)), ".fxs", "limit of 5,000 points"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(shot, text, suffix, cause):
    with pytest.raises(Fault, match=f"given{suffix}.*{cause}"):
        read(shot, text, suffix)


@pytest.fixture(scope="module")
def sound_files(shot):
    """The suffix and the text of each."""
    mask = mask_of(wobbling(reach=2, timing="ease"), wobbling(closed=False, lifetime=(1002, 1005)), motion=turning())
    ours = [(suffix, written(shot, suffix, mask).read_text()) for suffix in (".nk", ".fxs")]
    return [*ours, (".nk", roto(diamond(), diamond(basis="bspline"))), (".nk", corner_pin()), (".nk", MATRIX_PIN)]


ODD_WORDS = [
    "",
    *[
        "0",
        "-1",
        "1e9",
        "1e-9",
        "nan",
        "x7f800000",
        "{}",
        "{{}}",
        "{v}",
        "{=}",
        "-",
        "idem",
        "a",
        "x",
        "s",
        "curve",
        "<a/>",
    ],
    "{r {}}",
    "1 2",
]


@given(st.integers(0, 2**32))
@settings(max_examples=200)
def test_a_damaged_file_is_read_or_refused(shot, sound_files, seed):
    rng = np.random.default_rng(seed)
    suffix, text = sound_files[rng.integers(len(sound_files))]
    words = re.split(r"([\s{}(),<>\"]+)", text)
    for place in 2 * rng.integers(0, len(words) // 2, rng.integers(1, 4)):
        words[place] = rng.choice(ODD_WORDS) if rng.random() < 0.7 else words[2 * rng.integers(len(words) // 2)]
    lines = "".join(words).splitlines(keepends=True)
    lines[rng.integers(len(lines))] *= rng.choice([0, 1, 1, 2])
    with contextlib.suppress(Fault):
        assert drawn(read(shot, "".join(lines), suffix), 1004).shape == FRAME.shape
