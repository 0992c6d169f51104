import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import edit_distance, sentences
from scipy.special import logsumexp
from scipy.stats import norm

from optuna_asr.asr.decode import word_errors
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.lattice.emissions import Emissions
from optuna_asr.asr.lattice.search import BeamSearch
from optuna_asr.asr.lattice.topology import ONSET_AND_REST, THREE_STATES

PDFS = 5


def random_graph(rng):
    """Four states, two phones out of each, and epsilons that lead against the numbering."""
    source = np.array([0, 0, 1, 1, 2, 2, 3, 3, 3, 2, 3])
    return PhoneGraph.from_arcs(
        3,
        np.array([0.5, np.inf, 0, np.inf]),
        np.zeros((4, 3)),
        source=source,
        target=np.append(rng.integers(0, 4, 8), [2, 1, 1]),
        label=np.append(rng.integers(1, 4, 8), [0, 0, 0]),
        word=rng.integers(0, 4, 11),
        cost=rng.uniform(-0.3, 2, 11),
    )


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("topology", "frames"), [(THREE_STATES, 9), (ONSET_AND_REST, 4)])
def test_finds_the_best_of_all_paths(seed, topology, frames):
    rng = np.random.default_rng(seed)
    graph, pdfs = random_graph(rng), rng.integers(0, PDFS, (4, topology.states))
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
    graph, pdfs = random_graph(rng), rng.integers(0, PDFS, (4, 3))
    scores = rng.normal(0, 3, (5, PDFS)).astype(np.float32)
    every = list(sentences(graph, pdfs, THREE_STATES, scores))
    lattice = BeamSearch(pdfs, THREE_STATES, 0.4)(graph, Emissions(scores), 1000.0, 1000.0)
    for scale, penalty in ((0.02, 0.0), (3.0, 0.0), (0.1, 2.0), (0.1, -2.0)):
        best = min(every, key=lambda p: p[1] + penalty * len(p[0]) - scale * p[2])
        assert lattice.best_words(scale, penalty) == list(best[0])


def test_mixtures_scored_on_demand_match_their_densities():
    rng = np.random.default_rng(0)
    graph, pdfs = random_graph(rng), rng.integers(0, PDFS, (4, 3))
    offsets = np.array([0, 1, 4, 6, 7, 12], np.int32)
    mixtures = Mixtures(offsets, rng.random(12), rng.normal(size=(12, 9)), 1 + rng.random((12, 9)))
    x = rng.normal(size=(103, 9)).astype(np.float32)
    parts = norm.logpdf(x[:, None], mixtures.means, mixtures.variances**0.5).sum(2)
    parts += np.log(mixtures.weights)
    table = np.column_stack([logsumexp(p, 1) for p in np.split(parts, offsets[1:-1], 1)])
    search = BeamSearch(pdfs, THREE_STATES, 0.4)
    lazy = search(graph, mixtures.emissions(x), 30.0)
    dense = search(graph, Emissions(table.astype(np.float32)), 30.0)
    np.testing.assert_array_equal(lazy.edges, dense.edges)
    np.testing.assert_allclose(lazy.acoustic_cost, dense.acoustic_cost, atol=2e-3)


def test_the_longest_utterance_outgrows_the_buffers_and_keeps_its_frame_numbers():
    rng = np.random.default_rng(0)
    graph, pdfs = random_graph(rng), rng.integers(0, PDFS, (4, 3))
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
    lattice = search(random_graph(rng), Emissions(np.zeros((frames, PDFS), np.float32)), 10.0)
    assert not lattice.label[lattice.best_path(0.4)].any()


@given(*[st.lists(st.sampled_from(["A", "B", "*", "É"]), max_size=8)] * 2)
def test_word_errors_are_the_edit_distance(reference, hypothesis):
    assert word_errors(reference, hypothesis) == edit_distance(reference, hypothesis)
