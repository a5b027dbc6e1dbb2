import numpy as np
import pytest
from driving import driving
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import twinplate
from twinplate import Fault, Tracks, open_shot
from twinplate.core.motion.camera import velocities
from twinplate.core.segment.clusters import Clusters
from twinplate.core.segment.cuts import coherent_groups, normalised_cut
from twinplate.core.segment.ideal_artist import isolate, on_object
from twinplate.core.segment.methods import clusters_of
from twinplate.core.segment.thesis import background_of, without_outliers
from twinplate.core.segment.thesis_affinity import distances, thesis_affinity
from twinplate.core.segment.tree import Tree, min_max_linkage


def error(truth, labels):
    table = np.zeros((truth.max() + 1, labels.max() + 1))
    np.add.at(table, (truth, labels), 1)
    return 1 - table[linear_sum_assignment(-table)].sum() / len(truth)


def straight(*tracks):
    """Each is (view, start, length, place, velocity), with x, y and disparity in the last two."""
    view, start, length, place, velocity = map(np.array, zip(*tracks, strict=True))
    made = Tracks.of(
        view,
        start,
        length,
        np.vstack([p + v * np.arange(n)[:, None] for n, p, v in zip(length, place, velocity, strict=True)]),
    )
    return made, velocity[made.owner].astype(np.float32)


def test_distances_follow_equations_3_5_to_3_7():
    tracks, velocity = straight(
        (0, 0, 6, (0, 0, -5), (1, 0, 0)),
        (0, 2, 6, (2, 3, -5), (1, 0, 0)),  # Overlaps the first, 3 below it.
        (1, 0, 6, (-5, 0, 5), (1, 0, 0)),  # The first, in the other eye.
        (0, 20, 6, (2, 4, -5), (1, 0, 0)),  # Begins 4 below where the first ends.
        (0, 0, 6, (0, 0, -5), (1, 2, 0)),
    )
    both = distances(tracks, velocity)
    assert both[0, 1:] == pytest.approx([3, 0, 4, 5])
    assert both[1:, 0] == pytest.approx([0, 0, 0, 2])


def test_affinity_follows_equations_3_4_and_3_8_to_3_10():
    rng = np.random.default_rng(0)
    starts = [0, 0, 0, 0, 105, 105]
    tracks, velocity = straight(*[(0, start, 6, rng.uniform(0, 50, 3), rng.normal(0, 2, 3)) for start in starts])
    both, upper = distances(tracks, velocity), np.triu_indices(6, 1)
    space, motion = ((d - d.min()) / d.std() for d in (both[upper], both.T[upper]))
    plain, disjoint = np.exp(-(((1 + space) * motion) ** 2)), np.subtract.outer(starts, starts)[upper] != 0
    decay = np.where(disjoint, np.exp(-0.5), 1)
    expected = decay * plain + (1 - decay) * plain[~disjoint].mean()
    assert thesis_affinity(tracks, velocity)[upper] == pytest.approx(expected, abs=1e-5)


def test_cuts_stop_at_coherent_groups_and_linkage_joins_the_closest_first():
    truth = np.repeat([0, 1, 2], [300, 280, 200])
    affinity = np.array([[1, 0.2, 0.01], [0.2, 1, 0.01], [0.01, 0.01, 1]], np.float32)[np.ix_(truth, truth)]
    affinity *= 1 - np.float32(1e-3) * (np.add.outer(np.arange(780), np.arange(780)) % 10 == 1)
    assert error((truth == 2).astype(int), normalised_cut(affinity).astype(int)) == 0
    assert error(truth, coherent_groups(affinity, 1, lambda: None)) == 0
    member = np.eye(3)[truth]
    assert min_max_linkage(member.T @ affinity @ member).tolist() == [[0, 1], [3, 2]]


def test_the_background_layer_needs_half_of_the_tracks_and_outliers_go():
    xy = np.random.default_rng(0).uniform(0, 400, (100, 1, 2)) + np.arange(12)[:, None] * (3, 1)
    xy[:10, :, 1] += 9 * np.arange(12)
    tracks = Tracks.from_dense(xy)
    assert background_of(tracks, velocities(tracks)).tolist() == [False] * 10 + [True] * 90
    zoom = Tracks.from_dense((xy[:, :1] - 200) * 1.05 ** np.arange(12)[:, None])
    assert not background_of(zoom, velocities(zoom)).any()
    tracks.stray[:3] = 5
    assert len(without_outliers(tracks)) == 97


def test_driving_footage_with_incomplete_tracks():
    scenes = [driving(seed, 2 + seed % 4) for seed in range(100, 108)]
    assert np.mean([error(truth, twinplate.cluster(xy, truth.max() + 1)) for xy, truth in scenes]) < 0.1


@pytest.mark.parametrize("affinity", ["auto", "thesis"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (3, 2), (7, 5), (40, 3), (700, 2)])
def test_any_tracks_get_exactly_the_clusters_asked_for(affinity, shape):
    for xy in (np.random.default_rng(0).uniform(0, 99, (*shape, 2)), np.zeros((*shape, 2))):
        xy[0, 0] = np.nan
        count = min(3, len(xy))
        assert set(twinplate.cluster(xy, count, affinity)) == set(range(count))


@pytest.mark.parametrize("arrays", [{"xy": np.zeros((5, 9, 3))}, {"points": np.zeros(4)}, {"xy": np.array([None])}])
def test_a_tracks_file_of_the_wrong_shape_is_refused_by_name(tmp_path, arrays):
    np.savez(tmp_path / "odd.npz", **arrays)
    with pytest.raises(Fault, match=r"odd\.npz is not a tracks file"):
        twinplate.cluster(tmp_path / "odd.npz", 2)


def test_the_walker_keeps_one_label_through_the_occlusion_and_in_both_eyes(demo):
    tracks = twinplate.track(demo / "shot")
    clusters, walker = clusters_of(tracks, "auto"), on_object(tracks, open_shot(demo / "walker"))
    number = np.bincount(clusters.labels[walker]).argmax()
    for view in (0, 1):
        for side in (tracks.start < 1015, tracks.start > 1023):
            assert (clusters.labels[walker & side & (tracks.view == view)] == number).mean() > 0.9
    moving = walker | on_object(tracks, open_shot(demo / "shadow"))
    assert moving[clusters.labels == number].mean() > 0.8
    assert len(set(clusters.split(0).labels[clusters.labels == 0])) == 2  # The background splits like any other.
    thesis = clusters_of(tracks, "thesis")
    assert isolate(thesis, on_object(thesis.tracks, open_shot(demo / "walker"))).score > 0.6


@given(
    st.integers(0, 999),
    st.lists(st.tuples(st.sampled_from(["split", "merge", "cut"]), st.integers(0, 99)), max_size=12),
)
def test_edits_keep_every_other_cluster_as_it_was(seed, edits):
    rng = np.random.default_rng(seed)
    ties = rng.random((9, 9))
    tree = Tree(np.arange(45, dtype=np.int32) % 9, min_max_linkage(ties + ties.T))
    clusters = Clusters(Tracks.from_dense(np.zeros((45, 2, 2))), tree, tree.labels(2))
    for edit, choice in edits:
        before, number = clusters, clusters.numbers[choice % len(clusters.numbers)]
        if edit == "cut":
            clusters = clusters.cut(1 + choice % 9)
            assert len(clusters.numbers) == 1 + choice % 9
            assert clusters.cut(1 + choice % 9) is clusters
            continue
        touched = {number} if edit == "split" else {number, clusters.numbers[0]}
        clusters = clusters.split(number) if edit == "split" else clusters.merged(touched)
        others = ~np.isin(before.labels, list(touched))
        assert np.array_equal(clusters.labels[others], before.labels[others])
        assert len(set(clusters.labels[~others])) == (1 if edit == "merge" else min(2, len(set(tree.leaf[~others]))))
