import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import random_mixtures, random_phone_graph, table_of
from oracles import edit_distance, sentences

from optuna_asr.asr.decoder.emissions import Emissions
from optuna_asr.asr.decoder.search import BeamSearch
from optuna_asr.asr.decoder.word_errors import count_errors
from optuna_asr.asr.hmm.topology import ONSET_AND_REST, THREE_STATES

PDFS = 5


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("topology", "frames"), [(THREE_STATES, 9), (ONSET_AND_REST, 4)])
def test_finds_the_best_of_all_paths(seed, topology, frames):
    rng = np.random.default_rng(seed)
    graph, pdfs = random_phone_graph(rng), rng.integers(0, PDFS, (4, topology.states))
    scores = rng.normal(0, 3, (frames, PDFS)).astype(np.float32)
    every = list(sentences(graph, pdfs, topology, scores))
    search = BeamSearch(pdfs, topology, 0.4)
    for lattice_beam in (0.0, 3.0, 1000.0):
        lattice = search(graph, Emissions(scores), 1000.0, lattice_beam)
        assert lattice.complete == bool(every)
        if every:
            words, cost, likelihood = min(every, key=lambda path: path[1] - 0.4 * path[2])
            path = lattice.best_path(0.4)
            assert lattice.best_words(0.4) == list(words)
            assert -lattice.acoustic_cost[path].sum() == pytest.approx(likelihood, abs=1e-4)
            ending = lattice.final[lattice.links[path[-1], 1]]
            assert lattice.graph_cost[path].sum() + ending == pytest.approx(cost, abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_reweighting_a_lattice_matches_searching_again(seed):
    # Five frames hold one phone of three states, so no competing start time is ever dropped.
    rng = np.random.default_rng(seed)
    graph, pdfs = random_phone_graph(rng), rng.integers(0, PDFS, (4, 3))
    scores = rng.normal(0, 3, (5, PDFS)).astype(np.float32)
    every = list(sentences(graph, pdfs, THREE_STATES, scores))
    lattice = BeamSearch(pdfs, THREE_STATES, 0.4)(graph, Emissions(scores), 1000.0, 1000.0)
    for scale, penalty in ((0.02, 0.0), (3.0, 0.0), (0.1, 2.0), (0.1, -2.0)):
        best = min(every, key=lambda p: p[1] + penalty * len(p[0]) - scale * p[2])
        assert lattice.best_words(scale, penalty) == list(best[0])


def test_mixtures_scored_on_demand_match_their_densities():
    rng = np.random.default_rng(0)
    graph, pdfs = random_phone_graph(rng), rng.integers(0, PDFS, (4, 3))
    mixtures, x = random_mixtures(rng, [1, 3, 2, 1, 5], 9), rng.normal(size=(103, 9)).astype("f4")
    table = table_of(mixtures, x)
    search = BeamSearch(pdfs, THREE_STATES, 0.4)
    lazy = search(graph, mixtures.emissions(x), 30.0)
    dense = search(graph, Emissions(table.astype(np.float32)), 30.0)
    np.testing.assert_array_equal(lazy.edges, dense.edges)
    np.testing.assert_allclose(lazy.acoustic_cost, dense.acoustic_cost, atol=2e-3)


@pytest.mark.parametrize("seed", range(8))
def test_looking_ahead_changes_no_result_inside_a_wide_beam(seed):
    rng = np.random.default_rng(seed)
    mixtures, x = random_mixtures(rng, [2] * 9, 3), rng.normal(size=(70, 3)).astype("f4")
    graph, pdfs = random_phone_graph(rng), np.r_[0:3, 0:9].reshape(4, 3)
    plain = BeamSearch(pdfs, THREE_STATES, 0.4)
    ahead = BeamSearch(pdfs, THREE_STATES, 0.4, 1 + np.arange(9) // 3)
    wanted = plain(graph, Emissions(table_of(mixtures, x).astype("f4")), 1000.0)
    found = ahead(graph, mixtures.emissions(x), 1000.0)
    np.testing.assert_array_equal(found.edges, wanted.edges)
    np.testing.assert_allclose(found.acoustic_cost, wanted.acoustic_cost, atol=2e-3)


def test_the_longest_utterance_outgrows_the_buffers_and_keeps_its_frame_numbers():
    rng = np.random.default_rng(0)
    graph, pdfs = random_phone_graph(rng), rng.integers(0, PDFS, (4, 3))
    scores = rng.normal(0, 3, (60_000, PDFS)).astype(np.float32)
    lattice = BeamSearch(pdfs, THREE_STATES, 0.4)(graph, Emissions(scores), 20.0, max_active=4)
    path = lattice.best_path(0.4)
    path = path[lattice.label[path] > 0]
    spoken = np.repeat(pdfs[lattice.label[path]], np.diff(lattice.edges[path]).ravel())
    assert scores[range(60_000), spoken].sum() == pytest.approx(
        -lattice.acoustic_cost[path].sum(), 1e-4
    )


@pytest.mark.parametrize("frames", [0, 1, 2])
def test_too_few_frames_for_a_phone_give_an_empty_path(frames):
    rng = np.random.default_rng(0)
    search = BeamSearch(rng.integers(0, PDFS, (4, 3)), THREE_STATES, 0.4)
    lattice = search(random_phone_graph(rng), Emissions(np.zeros((frames, PDFS), np.float32)), 10.0)
    assert not lattice.label[lattice.best_path(0.4)].any()


@given(*[st.lists(st.sampled_from(["A", "B", "*", "É"]), max_size=8)] * 2)
def test_word_errors_are_the_edit_distance(reference, hypothesis):
    assert count_errors(reference, hypothesis) == edit_distance(reference, hypothesis)
