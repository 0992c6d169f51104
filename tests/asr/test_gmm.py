import numpy as np
import pytest
from models import features_of
from scipy.linalg import eigh, subspace_angles
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from optuna_asr.asr.frontend.cepstra import CEPSTRA
from optuna_asr.asr.gmm import fmllr
from optuna_asr.asr.gmm.lda import DIMENSIONS, estimate_projection
from optuna_asr.asr.gmm.mixtures import FRAMES_PER_GAUSSIAN, Mixtures
from optuna_asr.asr.gmm.transform import best_transforms, weighted_scatters
from optuna_asr.asr.hmm.tree import MIN_FRAMES, grow_tree


def test_statistics_match_the_textbook_e_step():
    rng = np.random.default_rng(0)
    offsets = np.array([0, 3, 4, 8], np.int32)
    mixtures = Mixtures(offsets, rng.random(8), rng.normal(size=(8, 5)), 1 + rng.random((8, 5)))
    x, pdfs = rng.normal(size=(300, 5)).astype(np.float32), rng.integers(-1, 3, 300, np.int32)
    stats, likelihood = mixtures.accumulate(x, pdfs)

    x, pdfs = x[pdfs >= 0], pdfs[pdfs >= 0]
    parts = norm.logpdf(x[:, None], mixtures.means, mixtures.variances**0.5).sum(2)
    parts = np.where(mixtures.pdf_of == pdfs[:, None], parts + np.log(mixtures.weights), -np.inf)
    wanted = softmax(parts, 1).T @ np.column_stack([x, x * x, np.ones(len(x))])
    np.testing.assert_allclose(stats, wanted, atol=0.02)
    assert likelihood == pytest.approx(logsumexp(parts, 1).mean(), abs=1e-3)
    np.testing.assert_array_equal(mixtures.likeliest(x, pdfs), parts.argmax(1))


def fit(x, pdfs, count, total, passes):
    mixtures, rng = Mixtures.standard(count, x.shape[1]), np.random.default_rng(0)
    for _ in range(passes):
        mixtures, occupancy = mixtures.update(mixtures.accumulate(x, pdfs)[0])
        mixtures = mixtures.grow(occupancy, total, rng)
    return mixtures


def test_em_with_splitting_recovers_a_mixture():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(-3, 1, (6000, 2)), rng.normal(4, 2, (2000, 2))])
    mixtures = fit(x.astype(np.float32), np.zeros(8000, np.int32), 1, 2, 60)
    order = mixtures.means[:, 0].argsort()
    np.testing.assert_allclose(mixtures.weights[order], [0.75, 0.25], atol=0.01)
    np.testing.assert_allclose(mixtures.means[order], [[-3, -3], [4, 4]], atol=0.15)
    np.testing.assert_allclose(mixtures.variances[order], [[1, 1], [4, 4]], rtol=0.1)


def test_a_model_too_large_for_its_data_stays_sound():
    x = np.random.default_rng(0).normal(size=(202, 3)).astype(np.float32)
    x[:, 2] = 1  # a dimension that never varies
    mixtures = fit(x, np.repeat(np.arange(3, dtype=np.int32), [200, 2, 0]), 3, 10_000, 12)
    sizes = np.diff(mixtures.offsets)
    assert 1 < sizes[0] <= 200 / FRAMES_PER_GAUSSIAN
    assert sizes[1:].tolist() == [1, 1]
    assert (mixtures.variances > 0).all()
    np.testing.assert_allclose(np.bincount(mixtures.pdf_of, mixtures.weights), 1)


def test_the_tree_asks_the_question_that_matters_and_covers_unseen_contexts():
    # Phones 3 and 4 sound alike, as do 5 and 6; the last state of 3 changes before 5 or 6.
    phones = range(3, 7)
    contexts = np.array([(a, 4 * b, c) for a in phones for b in phones for c in phones])
    mean = np.repeat(10.0 * (contexts[:, 1:2] >= 20), 3, 1)
    mean[:, 2] += 3 * ((contexts[:, 1] == 12) & (contexts[:, 2] >= 5))
    stats = MIN_FRAMES * np.stack([mean, mean**2 + 1, np.ones_like(mean)], 2)
    stats[2] = 0  # (3, 3, 5) was never heard
    tree = grow_tree(contexts, stats, 7, 6 * 3 + 1)
    pdfs = tree.pdfs(contexts)
    assert len(tree) == 19
    assert len(set(zip(pdfs.ravel(), mean.ravel(), strict=True))) == len(set(pdfs.ravel())) == 13
    assert (tree.pdf_phones[pdfs] == contexts[:, 1:2] // 4).all()
    assert len(grow_tree(contexts, stats, 7, 10_000)) <= stats[..., -1].sum() / MIN_FRAMES + 6


@pytest.mark.parametrize("columns", [3, 4])
def test_row_updates_reach_the_optimum_that_bfgs_finds(columns):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(5000, columns)), rng.random((5000, 3))
    scatters = weighted_scatters(x, weights)
    np.testing.assert_allclose(scatters, np.einsum("ti,tj,tk->ijk", weights, x, x))
    linear = 2000 * np.eye(3, columns) + rng.normal(0, 300, (3, columns))

    def loss(w):
        w = w.reshape(3, columns)
        quadratic = np.einsum("ij,ijk,ik", w, scatters, w) / 2
        return (quadratic - (w * linear).sum()) / 5000 - np.linalg.slogdet(w[:, :3])[1]

    start = np.eye(3, columns)
    found = best_transforms(start[None], scatters[None], linear[None], np.array([5000]))[0]
    np.testing.assert_allclose(found.ravel(), minimize(loss, start.ravel()).x, atol=1e-3)


def test_fmllr_undoes_each_speakers_distortion(tmp_path):
    rng = np.random.default_rng(0)
    offsets = np.arange(21, dtype=np.int32)
    mixtures = Mixtures(offsets, np.ones(20), rng.normal(0, 3, (20, 4)), 0.5 + rng.random((20, 4)))
    labels = [rng.integers(0, 20, n, np.int32) for n in (8000, 8000, fmllr.MIN_FRAMES - 1)]
    clean = [rng.normal(mixtures.means[p], mixtures.variances[p] ** 0.5) for p in labels]
    heard = features_of(*(x @ (np.eye(4) + rng.normal(0, 0.2, (4, 4))) + 2 for x in clean))
    transforms = fmllr.estimate(heard, mixtures, np.concatenate(labels), {}, rounds=3)
    adapted = fmllr.transformed(heard, transforms, tmp_path)
    for i in (0, 1):
        assert np.abs(adapted[i] - clean[i]).mean() < 0.05
    np.testing.assert_array_equal(adapted[2], heard[2])


def test_the_projection_spans_fishers_discriminants():
    rng = np.random.default_rng(0)
    labels = np.repeat(rng.integers(0, 80, 4000, np.int32), 3)
    x = rng.normal(size=(80, CEPSTRA))[labels] + rng.normal(size=(len(labels), CEPSTRA))
    projection = estimate_projection(features_of(x), labels, 1, 2)

    padded = np.pad(x, ((1, 2), (0, 0)), "edge")
    spliced = np.hstack([padded[k : k + len(x)] for k in range(4)])
    means = np.array([spliced[labels == c].mean(0) for c in range(80)])[labels]
    _, directions = eigh(np.cov(means.T), np.cov((spliced - means).T))
    assert subspace_angles(projection.matrix.T, directions[:, -DIMENSIONS:]).max() < 0.01
