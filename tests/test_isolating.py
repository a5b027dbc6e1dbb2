"""Clicking an object to get its cluster, and the depth that shows oncoming ones."""

import numpy as np
import pytest
from artist import ALT
from footage import pan
from hypothesis import given, settings
from hypothesis import strategies as st

from twinplate import Tracks, open_shot
from twinplate.core.document.storage import load_project
from twinplate.core.motion.camera import own_velocities
from twinplate.core.motion.tracker import advance
from twinplate.core.segment.clusters import Click, Clusters
from twinplate.core.segment.ideal_artist import click_on, on_object
from twinplate.core.segment.isolating import corrected, started
from twinplate.core.segment.lookalikes import ties_of
from twinplate.core.segment.tree import Tree

FRAMES = 8


def filmed(places, steps):
    """The tracks of both eyes, for (N, 3) points that take these steps a frame, all in metres from the camera."""
    x, y, z = np.moveaxis(places[:, None] + steps[:, None] * np.arange(FRAMES)[:, None], -1, 0)
    left = np.stack([600 + 700 * x / z, 180 + 700 * y / z, -350 / z], axis=-1).reshape(-1, 3)
    right = left * (1, 1, -1) + left[:, 2:] * (1, 0, 0)
    points = np.vstack([left, right]) + np.random.default_rng(0).normal(0, 0.05, (2 * len(left), 3))
    count = len(places)
    return Tracks.of(np.repeat([0, 1], count), np.zeros(2 * count), np.full(2 * count, FRAMES), points)


def undivided(tracks):
    """With a tree that has no cut to offer."""
    labels = np.zeros(len(tracks), np.int32)
    return Clusters(tracks, Tree(labels, np.empty((0, 2), np.int32)), labels)


@pytest.fixture(scope="module")
def street():
    """Driving forwards past two oncoming cars. With it comes each track's car, or 0."""
    rng = np.random.default_rng(0)
    boxes = [((-15, -4, 18), (15, 1.6, 60), 400), ((-7, 0, 34), (-5, 1.5, 36), 30), ((5, 0, 34), (7, 1.5, 36), 30)]
    places = np.vstack([rng.uniform(low, high, (count, 3)) for low, high, count in boxes])
    car = np.repeat([0, 1, 2], [count for *_, count in boxes])
    tracks = filmed(places, np.outer(np.where(car, -2.2, -1), (0, 0, 1)))
    return undivided(tracks), ties_of(tracks), np.tile(car, 2)


def speeds(tracks):
    return np.hypot(*own_velocities(tracks).T)


def test_depth_tells_an_oncoming_car_from_the_parallax_of_the_street(street):
    clusters, _, car = street
    speed, on_car = speeds(clusters.tracks), car[clusters.tracks.owner] > 0
    assert np.percentile(speed[~on_car], 95) < 0.5
    assert speed[on_car].min() > 2


def test_depth_explains_away_no_walker_before_a_flat_wall():
    places = np.random.default_rng(0).uniform((-5, -2, 10), (5, 2, 10), (300, 3))
    walker = np.arange(300) < 60
    places[walker] *= 0.5
    tracks = filmed(places, np.outer(walker, (0.03, 0, 0)))
    assert speeds(tracks)[np.tile(walker, 2)[tracks.owner]] == pytest.approx(4.2, abs=0.3)


def test_more_tracks_start_on_what_is_too_quick_for_its_depth():
    [texture] = pan(1, 360, 680)

    def picture(frame, eye):
        """The camera slides past bands at several depths. A box in the farthest is as quick as a nearer one."""
        depths = np.repeat([1, 5, 2, 6, 3, 4], [110, 50, 50, 50, 50, 50])
        rows = np.array([row[d * (frame + eye) :][:640] for row, d in zip(texture, depths, strict=True)])
        rows[25:85, 300 - 4 * frame - eye :][:, :100] = texture[200:260, :100]
        return rows

    def on_box(others):
        x, y, _ = advance(None, picture(1, 0), picture(0, 0), others).points.T
        return ((abs(x - 350) < 40) & (abs(y - 55) < 20)).sum()

    assert on_box([picture(0, 1)]) > 2 * on_box([])


def test_clicks_take_cars_in_and_put_them_out_in_both_eyes(street):
    clusters, ties, car = street
    first, second = (int(np.argmax(car == which)) for which in (1, 2))
    one, number = started(clusters, ties, first)
    assert np.array_equal(one.labels == number, car == 1)
    both = corrected(one, ties, Click(second, number, on=True))
    assert np.array_equal(both.labels == number, car > 0)
    other = corrected(both, ties, Click(first + 1, number, on=False))
    assert (other.labels[[first, second]] == number).all()
    assert other.labels[first + 1] != number
    assert np.array_equal(corrected(both, ties, Click(second, number, on=False)).labels, one.labels)
    apart, _ = started(one, ties, second)
    assert np.array_equal(apart.labels, car)
    assert started(apart, ties, first + 1)[0].labels is apart.labels
    assert not apart.merged(apart.numbers).clicks
    assert click_on(clusters, car > 0)[2:] == (2, 1)


@settings(max_examples=20)
@given(
    st.sampled_from([1, 2, 5, 40]), st.booleans(), st.lists(st.tuples(st.integers(0, 99), st.booleans()), max_size=6)
)
def test_every_click_is_obeyed_until_it_is_taken_back(count, still, clicks):
    tracks = Tracks.from_dense(np.random.default_rng(count).uniform(0, 0 if still else 99, (count, 6, 2)))
    ties = ties_of(tracks)
    clusters, number = started(undivided(tracks), ties, 0)
    said = {0: True}
    for choice, on in clicks:
        if number in clusters.numbers:
            said[choice % count] = on
            clusters = corrected(clusters, ties, Click(choice % count, number, on))
    assert {track: clusters.labels[track] == number for track in said} == said


def test_the_walker_is_clicked_and_the_shadow_clicked_away_in_the_window(tracked, demo, tmp_path):
    artist, first = tracked, tracked.project.clusters
    tracks = first.tracks
    walker = on_object(tracks, open_shot(demo / "walker"))
    shadow = on_object(tracks, open_shot(demo / "shadow")) & ~walker

    def middle(wanted, view):
        alive, points = tracks.at(view, 1008)
        places = tracks.xy[points[wanted[alive]]]
        return places[np.abs(places - np.median(places, axis=0)).sum(axis=1).argmin()]

    artist.go_to(1008)
    artist.press("Shift+J")
    artist.drag(middle(walker, 0), keys=ALT)
    assert "Click the object first" in artist.window.banner.text.text()
    artist.drag(middle(walker, 0))
    artist.drag(middle(shadow, 1), pane=1, keys=ALT)  # Before the first has been answered.
    artist.settle()
    clicked = artist.project.clusters
    chosen = clicked.labels == artist.state.view.cluster
    assert [click.on for click in clicked.clicks] == [True, False]
    assert clicked.tracks is tracks
    for view in (0, 1):
        assert walker[chosen & (tracks.view == view)].mean() > 0.9
        assert chosen[walker & (tracks.view == view)].mean() > 0.8
    artist.answer(tmp_path / "job.twinplate")
    artist.press("Ctrl+S")
    saved = load_project(tmp_path / "job.twinplate").clusters
    assert saved.clicks == clicked.clicks
    assert np.array_equal(saved.labels, clicked.labels)
    artist.press("Return")
    assert artist.state.view.cluster is None
    artist.press("Ctrl+Z")
    assert (artist.project.clusters.labels[shadow] == clicked.clicks[0].number).mean() > 0.5
    artist.press("Ctrl+Z")
    assert artist.project.clusters is first
