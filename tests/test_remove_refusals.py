"""What `remove` is given, from the command line and from Python, and what it refuses before it writes anything."""

import numpy as np
import pytest
from footage import pan, run, square, write_sequence

import twinplate
from twinplate import Fault


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Nothing in its folder may be added or changed."""
    folder = tmp_path / "job"
    write_sequence(folder / "shot/{}.png", pan(3))
    write_sequence(folder / "mask/{}.png", [square()] * 3)
    monkeypatch.chdir(folder)

    def contents():
        return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    before = contents()
    yield
    assert contents() == before


@pytest.mark.usefixtures("job")
@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ([], "Say what to remove"),
        (["--box", "7=1,1,9,9"], "outside the shot, which has 1001 to 1003"),
        (["--point", "1004=5,5"], "outside the shot"),
        (["--box", "1001=9,9,9,20"], "holds no pixel"),
        (["--box", "1001=70,5,90,20"], "holds no pixel"),
        (["--point", "1001=-1,5"], "holds no pixel"),
        (["--point", "1001=nan,5"], "neither a point"),
        (["--point", "1001=12,5,20"], "is not FRAME=X,Y"),
        (["--box", "1001=1,2"], "is not FRAME=X0,Y0,X1,Y1"),
        (["--box", "1,1,9,9"], "is not FRAME=X0,Y0,X1,Y1"),
        (["--mask", "mask", "--matte", ""], "A path is empty"),
        (["--mask", "mask", "--matte", "shot/####.png"], "source footage"),
        (["--mask", "mask", "--matte", "mask/####.png"], "source footage"),
        (["--mask", "mask", "--matte", "out/####.png"], "Two outputs"),
        (["--mask", "mask", "--matte", "out/%04d.png"], "Two outputs"),
        (["--mask", "mask", "--matte", "out/#.png"], "Two outputs"),
        (["--mask", "mask", "--matte", "shot/../out/####.png"], "Two outputs"),
    ],
)
def test_the_command_says_what_is_wrong(words, reason):
    result = run("remove", "shot", "-o", "out/####.png", "--workers", 1, *words)
    assert result.exit_code in (1, 2)
    assert reason in result.stderr


@pytest.mark.usefixtures("job")
@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({}, "Say what to remove"),
        ({"objects": [(0, (5, 5))]}, "outside the shot"),
        ({"objects": [(1001, (5, 5, 5, 5))]}, "holds no pixel"),
        ({"objects": [(1001, (5, 5, 9))]}, "neither a point"),
        ({"objects": [(1001, (5, np.inf))]}, "neither a point"),
        ({"objects": [(1001, (5, 5))], "method": "magic"}, "not valid"),
        ({"mask": "mask", "matte": "shot/####.png"}, "source footage"),
        ({"mask": "mask", "matte": "out/####.png"}, "Two outputs"),
    ],
)
def test_the_function_says_what_is_wrong(given, reason):
    with pytest.raises(Fault, match=reason):
        twinplate.remove("shot", out="out/####.png", **given)


@pytest.mark.usefixtures("job")
@pytest.mark.parametrize(
    "text",
    [
        "1001=10,20,50.5,-6",
        " 1001 = 10, 20, 50.5, -6\r\n",
        "1001=(10, 20, 50.5, \u22126)",
        "1001=[10,20,50.5,-6]",
        "1001\uff1d\uff11\uff10\uff0c20,\u00a050.5,-6",
    ],
)
def test_a_box_is_read_as_people_type_and_paste_it(text, monkeypatch):
    given = []
    monkeypatch.setattr("twinplate.api.remove", lambda shot, objects, **_: given.extend(objects))
    assert run("remove", "shot", "-o", "out", "--box", text).exit_code == 0
    assert given == [(1001, [10, 20, 50.5, -6])]
