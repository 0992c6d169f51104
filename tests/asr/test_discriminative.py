"""Lattice MMI, extended Baum-Welch and fMMI against enumeration, differences and formulas."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from models import features_of, random_mixtures, random_phone_graph, table_of

from optuna_asr.asr.decoder.search import BeamSearch
from optuna_asr.asr.gmm import ebw
from optuna_asr.asr.gmm.contrast import Boost, Contrasts, join, occupancies
from optuna_asr.asr.gmm.fmmi import CONTEXTS, Expansion, FeatureOffsets, train_ubm
from optuna_asr.asr.hmm.topology import THREE_STATES


def log_sum_of_paths(lattice, pdfs, scores):
    def walk(node, total):
        if np.isfinite(lattice.final[node]):
            yield total - float(lattice.final[node])
        for link in np.flatnonzero(lattice.links[:, 0] == node):
            step = total - float(lattice.graph_cost[link])
            if label := lattice.label[link]:
                edges = lattice.edges[link]
                spoken = np.repeat(pdfs[label], np.diff(edges)).tolist()
                step = step + scores[list(range(edges[0], edges[-1])), spoken].sum()
            yield from walk(lattice.links[link, 1], step)

    return torch.stack(list(walk(0, 0.0))).logsumexp(0)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("boost", [0.0, 0.3])
def test_occupancies_are_the_gradient_of_the_enumerated_criterion(seed, boost, tmp_path):
    rng = np.random.default_rng(seed)
    mixtures, x = random_mixtures(rng, [1, 3, 2, 1, 5], 3), rng.normal(size=(19, 3)).astype("f4")
    pdfs, emissions = rng.integers(0, 5, (2, 4, 3), np.int32), mixtures.emissions(x)
    sides = [
        BeamSearch(p, THREE_STATES, 0.4)(random_phone_graph(rng), emissions, 99, 2) for p in pdfs
    ]
    links = Contrasts.write([join(*sides, 4)] * 2, pdfs, tmp_path)[1]
    if not all(side.complete for side in sides):
        assert not len(links)
        return
    classes, reference = np.array([0, 0, 1, 1, 2]), rng.integers(0, 3, len(x))
    bonus = boost * (1 - np.eye(3, dtype="f4"))
    found = occupancies(links, np.vstack(pdfs), emissions, 0.3, Boost(classes, reference, bonus), 0)

    scores = 0.3 * table_of(mixtures, x) + boost * (classes != reference[:, None])
    scores = torch.tensor(scores, requires_grad=True)
    sums = [log_sum_of_paths(*side, scores) for side in zip(sides, pdfs, strict=True)]
    (sums[0] - sums[1]).backward()
    dense = np.zeros(scores.shape)
    dense[found.frames, found.pdfs] = found.weights
    assert found.objective == pytest.approx((sums[0] - sums[1]).item(), abs=1e-3)
    np.testing.assert_allclose(dense, scores.grad, atol=1e-3)


def test_weighted_statistics_count_a_frame_that_many_times():
    rng = np.random.default_rng(0)
    mixtures, x = random_mixtures(rng, [3, 1, 4], 5), rng.normal(size=(50, 5)).astype("f4")
    pdfs, times = rng.integers(0, 3, 50, np.int32), rng.integers(0, 4, 50)
    weighted = mixtures.accumulate(x, pdfs, times.astype("f4"))
    repeated = mixtures.accumulate(x.repeat(times, 0), pdfs.repeat(times))
    np.testing.assert_allclose(weighted[0], repeated[0], atol=1e-4)
    assert weighted[1] == pytest.approx(repeated[1])


@given(st.integers(0, 10**6), st.sampled_from([0.0, 10.0, 400.0]), st.sampled_from([0.1, 1, 30]))
def test_ebw_always_gives_a_model_and_moves_means_up_the_gradient(seed, smoothing, spread):
    rng = np.random.default_rng(seed)
    mixtures = random_mixtures(rng, [3, 1, 4], 2)
    sides = [
        mixtures.accumulate(rng.normal(0, spread, (n, 2)).astype("f4"), rng.integers(0, 3, n, "i4"))
        for n in rng.integers(0, 40, 2)
    ]
    new = ebw.update(mixtures, sides[0][0], sides[1][0], smoothing)
    assert (new.variances > 0).all() and (new.weights > 0).all() and np.isfinite(new.means).all()
    np.testing.assert_allclose(np.bincount(new.pdf_of, new.weights), 1)
    difference = sides[0][0] - sides[1][0]
    gradient = difference[:, :2] - difference[:, -1:] * mixtures.means
    assert ((new.means - mixtures.means) * gradient >= -1e-9).all()


def test_ebw_with_no_rivals_and_no_smoothing_is_maximum_likelihood():
    rng = np.random.default_rng(0)
    mixtures, x = random_mixtures(rng, [1], 3), rng.normal(1, 2, (500, 3)).astype("f4")
    stats, _ = mixtures.accumulate(x, np.zeros(500, np.int32))
    new = ebw.update(mixtures, stats, 0 * stats, 0.0)
    np.testing.assert_allclose([new.means[0], new.variances[0]], [x.mean(0), x.var(0)], rtol=1e-3)


def test_the_gradient_in_the_offsets_matches_finite_differences():
    rng = np.random.default_rng(0)
    part = features_of(*(rng.normal(size=(n, 3)) for n in (30, 0, 1, 12)))
    mixtures, pdfs = random_mixtures(rng, [3, 2], 3), rng.integers(0, 2, 43, np.int32)
    matrix = 0.02 * rng.normal(size=(4, 4, 3 * len(CONTEXTS))).astype("f4")
    offsets = FeatureOffsets(random_mixtures(rng, [4], 3), matrix)
    expansion = Expansion(offsets.ubm, part)

    def likelihood(matrix):
        shifted = expansion.shifted(replace(offsets, matrix=matrix))
        return table_of(mixtures, shifted)[range(43), pdfs].sum()

    slopes = mixtures.slopes(expansion.shifted(offsets), pdfs)
    gradient, sizes = expansion.gradient(offsets, slopes)
    assert (np.abs(gradient) <= sizes + 1e-4).all()
    for step in 1e-3 * rng.normal(size=(5, *matrix.shape)).astype("f4"):
        change = (likelihood(matrix + step) - likelihood(matrix - step)) / 2
        assert change == pytest.approx((gradient * step).sum(), rel=5e-3, abs=1e-3)


def test_an_utterance_is_shifted_the_same_whatever_lies_beside_it(tmp_path):
    rng = np.random.default_rng(0)
    utterances = [rng.normal(size=(n, 3)) for n in (29_990, 25, 0, 40, 0)]
    matrix = rng.normal(size=(4, 4, 3 * len(CONTEXTS))).astype("f4")
    offsets = FeatureOffsets(random_mixtures(rng, [4], 3), matrix)
    together = offsets.apply(features_of(*utterances), tmp_path)
    for i in (1, 3):
        alone = Expansion(offsets.ubm, features_of(utterances[i])).shifted(offsets)
        np.testing.assert_allclose(together[i], alone, atol=1e-3)


@pytest.mark.parametrize(("asked", "frames", "got"), [(1, 900, 1), (7, 900, 7), (500, 70, 3)])
def test_the_background_model_has_the_size_that_the_data_allows(asked, frames, got):
    part = features_of(np.random.default_rng(0).normal(size=(frames, 3)))
    ubm = train_ubm(part, asked)
    assert len(ubm.weights) == got
    zero = FeatureOffsets(ubm, np.zeros((got, 4, 3 * len(CONTEXTS)), "f4"))
    np.testing.assert_array_equal(Expansion(ubm, part).shifted(zero), part.frames)
