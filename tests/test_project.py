import contextlib
import csv
import json
import os
import re
import shutil
import sys
from pathlib import Path
from unittest.mock import MagicMock
from xml.etree import ElementTree

import numpy as np
import pytest
from footage import pan, read_image, read_parts, run, square, write_image, write_sequence
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import twinplate
from twinplate import Fault, Output, Project, Tracks, load_project, open_shot, save_project
from twinplate.core.document.anchoring import anchored
from twinplate.core.document.computed_masks import DerivedMask, MoverMask
from twinplate.core.document.edits import imported_mask, keyed_mask, with_clean_frame
from twinplate.core.document.locks import lock
from twinplate.core.document.masks import Filling
from twinplate.core.document.model import CleanFrame, Entry, Fill, Look
from twinplate.core.document.own_files import own_folder, own_frame_name
from twinplate.core.document.reshaping import with_spline
from twinplate.core.document.storage import VERSION, encode
from twinplate.core.export.targets import safe_names
from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import Matte
from twinplate.core.media.patch import Patch, Provenance
from twinplate.core.motion.poses import Motion
from twinplate.core.paint.strokes import PaintStroke
from twinplate.core.segment.clusters import Click, Clusters
from twinplate.core.segment.tree import Tree
from twinplate.core.stabilise.settings import Stabilisation

FROZEN = Path(__file__).with_name("frozen")
TRIANGLE = np.array([[(x - 1, y), (x, y), (x + 2, y)] for x, y in ((20, 30), (30, 30), (25, 40))])
HOSTILE = '../{car} "1" <b>é</b>'


def full_project(folder, version=VERSION):
    """One with something in every field of a format version, on a stereo pan of 4 pixels a frame."""
    for view, start in (("left", 0), ("right", 3)):
        write_sequence(folder / f"shot/{view}/{{}}.png", pan(start=start))
    write_image(folder / "drop.png", square(x=5, y=5, side=6))
    write_image(folder / "paint.png", pan()[1])
    shot = open_shot(folder / "shot")
    places = np.array([(x - 4 * t, y, -3) for x in (30, 40, 50, 60) for y in (10, 30) for t in range(6)])
    tracks = Tracks.of(np.zeros(8), np.full(8, 1001), np.full(8, 6), places, 50, 0.25)
    tree = Tree(np.arange(8, dtype=np.int32) // 4, np.array([(0, 1)], np.int32))
    clusters = Clusters(tracks, tree, tree.labels(2)).renamed(0, HOSTILE)
    soft = Matte.trimmed(square(x=40) // 255 * np.arange(100, 164, dtype=np.uint8))
    mask = anchored(replace(keyed_mask({1001: soft}, shot), id="1", name=HOSTILE, grow=1), "cluster", clusters, shot, 0)
    project = Project(
        shot.footage,
        affinity="thesis",
        look=Look("ACEScg", "Raw"),
        outputs=(Output(str(folder / "out"), "matte", "top-bottom", hard=True),),
        fill=Fill(
            iterations=2, sources=(1001, 1005), clean_frames=(CleanFrame("left", 1002, str(folder / "paint.png")),)
        ),
        masks=(
            mask,
            replace(imported_mask(folder / "drop.png", shot, "left"), id="2"),
            MoverMask(id="3", name="m", role="avoid", feather=2),
        ),
        clusters=clusters,
    )
    if version >= 2:
        mask = with_spline(
            replace(mask, lifetime=(1001, 1005), offset=0.5, depth="surface"), ViewFrame("left", 1002), TRIANGLE
        )
        clone = PaintStroke("clone", ((30.0, 20.0),), 3.0, 2 / 3, offset=(5.0, 0.0), confined=True)
        painted = replace(project.fill.clean_frames[0], strokes=(clone,))
        project = replace(
            project,
            masks=(mask, *project.masks[1:]),
            fill=replace(project.fill, clean_frames=(painted,)),
            locks=(
                lock(
                    ViewFrame("right", 1006),
                    Patch(soft, np.ones((10, 10, 3), np.float32), Provenance.invented((10, 10))),
                    folder / "a-frames",
                ),
            ),
            stabilisation=Stabilisation("thesis", 10, "fill", False, False, Motion.fixed(), HOSTILE),
            sam_model="facebook/sam2.1-hiera-small",
        )
    if version >= 3:
        plane = 1.0, 0.5, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0
        heal = PaintStroke("heal", ((9.0, 30.0),), 2.0, 0.5, 0.5, source=ViewFrame("right", 1003), plane=plane)
        dab = PaintStroke("colour", ((50.0, 40.0),), 2.0, colour=(1.0, 0.5, 0.0))
        at = ViewFrame("left", 1003)
        project = replace(project, fill=project.fill.retouched(at, heal).retouched(at, dab))
        project = replace(project, clusters=clusters.with_click(Click(5, 1, on=True)))
        own = Filling("planar", (1002, 1004), 50)
        project = project.with_mask(DerivedMask(id="4", name="halo", parent="2", role="avoid", grow=2, filling=own))
        project = replace(project, entries=(Entry("4", hidden=True, locked=True, colour="#30e040", group=HOSTILE),))
    return project


@pytest.fixture
def saved(tmp_path):
    save_project(full_project(tmp_path / "job"), tmp_path / "job/a.twinplate")
    return tmp_path / "job/a.twinplate"


def test_a_project_reopens_equal_after_its_folder_has_moved(saved, tmp_path):
    assert str(tmp_path) not in saved.read_text(encoding="utf-8")
    (tmp_path / "job").rename(tmp_path / "moved")
    assert encode(load_project(tmp_path / "moved/a.twinplate")) == encode(full_project(tmp_path / "moved"))


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_format_version_opens_whole(tmp_path, version):
    shutil.copy(FROZEN / f"version-{version}.twinplate", tmp_path / "a.twinplate")
    old, new = load_project(tmp_path / "a.twinplate"), full_project(tmp_path, version)
    assert encode(replace(old, masks=old.masks[1:])) == encode(replace(new, masks=new.masks[1:]))
    assert replace(old.masks[0], motion=None, keys=()) == replace(new.masks[0], motion=None, keys=())
    assert old.masks[0].motion.poses == pytest.approx(new.masks[0].motion.poses, abs=1e-6)
    assert np.array_equal(old.masks[0].keys[0].matte().alpha, new.masks[0].keys[0].matte().alpha)


def test_the_format_has_not_drifted_from_its_frozen_file(saved):
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(item) for key, item in value.items()}
        return [shape(item) for item in value] if isinstance(value, list) else type(value).__name__

    assert shape(json.loads(saved.read_bytes())) == shape(
        json.loads((FROZEN / f"version-{VERSION}.twinplate").read_bytes())
    )


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow no such name.")
def test_a_project_works_in_and_beside_a_folder_whose_name_is_not_utf8(saved, tmp_path):
    twinplate.render(saved, tmp_path / "wanted")
    folder = saved.parent.rename(tmp_path / os.fsdecode(b"caf\xe9"))
    project = load_project(folder / saved.name)
    save_project(project, folder / saved.name)
    assert b'"drop.png"' in (folder / saved.name).read_bytes()
    save_project(project, tmp_path / "beside.twinplate")
    for file in (folder / saved.name, tmp_path / "beside.twinplate"):
        out = tmp_path / file.stem
        twinplate.render(file, out)
        for name in ("left/1003.png", "right/1006.png"):
            assert np.array_equal(read_image(out / name), read_image(tmp_path / "wanted" / name))


def test_a_project_that_is_saved_elsewhere_takes_its_own_frames_along(saved, tmp_path):
    project = load_project(saved)
    cloned = write_image(own_folder(saved) / own_frame_name(1003, ".png"), pan()[2])
    fill = with_clean_frame(project.fill, CleanFrame("left", 1003, str(cloned)))
    save_project(replace(project, fill=fill), tmp_path / "other/b.twinplate")
    shutil.rmtree(own_folder(saved))
    twinplate.render(tmp_path / "other/b.twinplate", tmp_path / "out")
    artists, own = load_project(tmp_path / "other/b.twinplate").fill.clean_frames
    assert (Path(artists.path), Path(own.path).parent) == (tmp_path / "job/paint.png", tmp_path / "other/b-frames")


@pytest.mark.parametrize(("change", "cause"), [({"id": "1"}, "two masks"), ({"parent": "4"}, "derived from no mask")])
def test_masks_that_clash_or_depend_on_themselves_are_refused(saved, change, cause):
    file = json.loads(saved.read_bytes())
    file["project"]["masks"][-1] |= change
    saved.write_text(json.dumps(file))
    with pytest.raises(Fault, match=cause):
        load_project(saved)


def test_a_newer_version_is_refused_by_name(saved):
    saved.write_text('{"format": "twinplate", "version": 99, "project": {"unheard of": 1}}')
    with pytest.raises(Fault, match=r"a\.twinplate has format version 99"):
        load_project(saved)


@given(st.data())
def test_a_damaged_project_is_a_fault_and_never_a_crash(tmp_path, data):
    text = (FROZEN / f"version-{VERSION}.twinplate").read_bytes()
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.sampled_from([b"", b"9", b"-", b"null", b'"', b"\xff", b"[]", b"A"]))
    (tmp_path / "a.twinplate").write_bytes(text[:start] + patch + text[start + data.draw(st.integers(1, 30)) :])
    with contextlib.suppress(Fault):
        assert isinstance(load_project(tmp_path / "a.twinplate"), Project)


def test_moved_footage_is_named_and_can_be_relinked(saved, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for name in ("shot", "drop.png", "paint.png"):
        (tmp_path / "job" / name).rename(tmp_path / "elsewhere" / name)
    assert "shot/left/####.png" in run("render", saved).stderr
    assert run("render", saved, "--footage", tmp_path / "elsewhere/shot").exit_code == 0
    assert read_image(tmp_path / "job/out/shot.matte.1001.png").shape == (96, 64, 1)


def test_changed_footage_is_never_served_from_the_cache(tmp_path):
    for seed in (0, 1):
        write_sequence(tmp_path / "in/{}.png", pan(seed=seed))
        assert np.abs(twinplate.clean(tmp_path / "in", square()) - pan(seed=seed).astype(int)).max() <= 3


def test_every_deliverable(saved, tmp_path):
    out = tmp_path / "out"
    paths = {"-o": "plate/%V.####.png", "--matte": "matte", "--patch": "patch/%V.####.exr", "--preview": "p.gif"}
    assert (
        run("render", saved, *(word for option, path in paths.items() for word in (option, out / path))).exit_code == 0
    )
    source = read_image(saved.parent / "shot/left/1003.png") / 255
    plate, patch = read_image(out / "plate/left.1003.png") / 255, read_image(out / "patch/left.1003.exr")
    assert np.abs(patch[..., :3] + source * (1 - patch[..., 3:]) - plate).max() < 1 / 255
    assert np.array_equal(np.rint(255 * patch[..., 3:]), read_image(out / "matte/shot.matte.left.1003.png"))
    assert read_parts(out / "p.gif")[0][0].width == 128


def test_mattes_need_no_fill_and_each_mask_gets_a_safe_name(saved, tmp_path, monkeypatch):
    monkeypatch.delattr("twinplate.core.fill.engine.Engine.fill")
    twinplate.render(
        saved, *(Output(str(tmp_path / f"out/%V.####.{s}"), "matte", separate=True, hard=True) for s in ("exr", "png"))
    )
    [(spec, layers)] = read_parts(tmp_path / "out/left.1001.exr")
    assert spec.channelnames == ("car_1_b_é_b.alpha", "drop.alpha", "halo.alpha", "m.alpha")
    assert set(np.unique(layers)) == {0, 1}
    assert np.array_equal(read_image(tmp_path / "out/drop.left.1001.png")[..., 0], square(x=5, y=5, side=6))


@given(st.lists(st.text(max_size=4) | st.sampled_from(["a", "A", "a_2", "left"]), max_size=6))
def test_safe_names_are_distinct_words(names):
    words = safe_names(names)
    assert len({word.casefold() for word in words}) == len(names)
    assert all(re.fullmatch(r"\w+", word) and word[0].isalpha() for word in words)


def test_motion_for_nuke_and_as_csv(saved, tmp_path):
    assert run("render", saved, "--motion", f"1={tmp_path}/m.nk", "--motion", f"1={tmp_path}/m.csv").exit_code == 0
    rows = list(csv.DictReader((tmp_path / "m.csv").read_text().splitlines()))
    assert [float(row["x1"]) for row in rows] == [28 - 4 * t + eye for eye in (0, -3) for t in range(6)]
    assert (rows[0]["y1"], rows[0]["y3"]) == ("32.0", "8.0")
    script = (tmp_path / "m.nk").read_text()
    assert script.count("CornerPin2D {") == 2
    assert " from1 {28.500 15.500}" in script
    assert " to1 {{curve x1001 28.500 x1002 24.500 " in script
    assert re.findall("name (.*)", script) == ["car_1_b_b_left", "car_1_b_b_right"]


def test_shapes_for_silhouette(saved, tmp_path):
    assert run("render", saved, "--shapes", tmp_path / "s.fxs").exit_code == 0
    left, right = ElementTree.parse(tmp_path / "s.fxs").iterfind(".//Object[@type='Layer']")
    assert left.find(".//Object").get("label") == right.find(".//Object").get("label") == "car_1_b_é_b_1"
    [key] = left.iterfind(".//Property[@id='path']/Key")
    point, before, after = np.reshape(json.loads(f"[{re.sub('[()]', '', key.find('.//Point').text)}]"), (3, 2))
    assert key.get("frame") == "1"
    assert 48 * point + (32, 24) == pytest.approx((20.5, 30.5), abs=1.1)  # The mask grows it by 1.
    assert before[0] < point[0] < after[0]
    shifts = [json.loads(f"[{key.text[1:-1]}]")[12] for key in left.iterfind(".//Property[@id='transform.matrix']/Key")]
    assert 48 * np.array(shifts) == pytest.approx(4 - 4 * np.arange(6), abs=1e-3)
    opacity = [(key.get("frame"), key.text) for key in left.iterfind(".//Property[@id='opacity']/Key")]
    assert opacity == [("0", "100"), ("5", "0")]


def test_the_shapes_script_runs_against_a_stand_in_for_nuke(saved, tmp_path, monkeypatch):
    project = load_project(saved)
    twinplate.export_shapes(project.with_mask(replace(project.masks[0], grow=0)), tmp_path / "s.py")
    nuke = MagicMock()
    monkeypatch.setitem(sys.modules, "nuke", nuke)
    monkeypatch.setitem(sys.modules, "nuke.rotopaint", nuke.rotopaint)
    exec((tmp_path / "s.py").read_text(encoding="utf-8"), {})
    assert [call.kwargs for call in nuke.nodes.Roto.call_args_list] == [{"label": "left"}, {"label": "right"}]
    assert nuke.rotopaint.ShapeControlPoint.call_args_list[0].args == (24.5, 48 - 30.5)
    point = nuke.rotopaint.Shape.return_value[0]
    assert point.featherLeftTangent.addPositionKey.call_count == point.leftTangent.addPositionKey.call_count > 0
    assert [call.args for call in nuke.rotopaint.CVec3.call_args_list[2:6]] == [(-1, 0, 0)] * 2 + [(2, 0, 0)] * 2
