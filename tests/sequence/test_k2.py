"""Against real k2. It needs its own torch, so `.ci/run` runs this file in a second environment."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from problems import problem, random_graph

from optuna_asr.asr import sequence
from optuna_asr.asr.sequence.forward_backward import forward_backward

k2 = pytest.importorskip("k2")


def test_an_exported_graph_has_the_same_sums():
    rng = np.random.default_rng(0)
    graph, scores = random_graph(rng), torch.tensor(rng.normal(size=(3, 9, 4))).float()
    assert isinstance(sequence.to_fsa(graph), k2.Fsa)
    ours = forward_backward(graph, scores, [4, 9, 6])
    theirs = sequence.k2_forward_backward(graph, scores, [4, 9, 6], beam=1e4)
    torch.testing.assert_close(theirs[:2], ours[:2], rtol=0, atol=1e-5)


@pytest.mark.parametrize("boost", [0.0, 0.2])
def test_mmi_agrees_on_a_large_graph_and_where_there_is_no_path(boost):
    rng = np.random.default_rng(0)
    texts, pdfs = [rng.integers(0, 30, 25) for _ in range(200)], np.arange(60).reshape(30, 2)
    graph, weights = sequence.phone_ngram(texts, pdfs, histories=100)
    said = [
        sequence.Reference(pdfs[texts[i]], weights[i], rng.integers(0, 60, frames))
        for i, frames in enumerate([70, 100, 20, 85])
    ]
    scores = torch.tensor(3 * rng.normal(size=(4, 100, 60))).float()
    criterion = sequence.Criterion("mmi", graph, 0.6, boost, np.arange(60) // 2)
    ours = criterion(scores, said)
    theirs = replace(criterion, backend=sequence.k2_forward_backward)(scores, said)
    assert ours[0].isnan().tolist() == [False, False, True, False]
    torch.testing.assert_close(theirs, ours, rtol=0, atol=1e-3, equal_nan=True)


@pytest.mark.parametrize(
    "make", [sequence.Sgd, sequence.KroneckerNaturalGradient, sequence.NaturalGradient]
)
def test_training_through_k2_takes_the_same_steps(make):
    moves = []
    for backend in (forward_backward, sequence.k2_forward_backward):
        objective, batches = problem()
        objective.criterion = replace(objective.criterion, backend=backend)
        origin, optimizer = objective.position(), make(objective)
        for _ in range(2):
            optimizer.update(batches, batches)
        moves.append(objective.position() - origin)
    assert (moves[0] - moves[1]).norm() < 1e-3 * moves[0].norm()
