import itertools

import numpy as np
import pytest
import torch
from oracles import path_scores, paths
from problems import CUDA, random_graph

from optuna_asr.asr.sequence import FrameGraph, phone_ngram, recursions_numba, recursions_torch
from optuna_asr.asr.sequence.forward_backward import forward_backward


@pytest.fixture(params=["numba", "torch", pytest.param("cuda", marks=CUDA)])
def device(request, monkeypatch):
    if request.param == "torch":
        monkeypatch.setattr(recursions_numba, "recursions", recursions_torch.recursions)
    return "cuda" if request.param == "cuda" else "cpu"


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_enumerating_paths(seed, device):
    rng = np.random.default_rng(seed)
    lengths = [5, 3, 1] + [2, 4] * 8 * (seed == 0)  # more than one block of lanes
    x, u, v = torch.tensor(2 * rng.normal(size=(3, len(lengths), 6, 4)), device=device)
    graph, x = random_graph(rng), x.requires_grad_()
    totals = torch.stack(
        [path_scores(paths(graph, n), x[b]).logsumexp(0) for b, n in enumerate(lengths)]
    )
    (occupancy,) = torch.autograd.grad(totals.sum(), x, create_graph=True)
    mean = (occupancy * u).sum((1, 2))
    (first,) = torch.autograd.grad(mean.sum(), x, create_graph=True)
    (second,) = torch.autograd.grad((first * v).sum(), x)

    answers = (
        (totals, occupancy),
        (totals, occupancy, mean, first),
        (totals, occupancy, mean, second),
    )
    for count, wanted in enumerate(answers):
        result = forward_backward(graph, x, lengths, *(u, v)[:count])
        assert result.valid.all()
        torch.testing.assert_close(result[: len(wanted)], wanted, rtol=0, atol=1e-10)


def test_long_utterances_keep_their_precision_in_float32(device):
    rng = np.random.default_rng(0)
    graph = random_graph(rng)
    scores = torch.tensor(rng.normal(-50, 3, (2, 1500, 4)), device=device)
    directions = (scores > -50).double(), torch.tensor(rng.normal(size=scores.shape)).to(scores)
    wide = forward_backward(graph, scores, [1500, 700], *directions)
    narrow = forward_backward(graph, scores.float(), [1500, 700], *(u.float() for u in directions))
    assert narrow.occupancy.dtype == torch.float32
    for a, b in zip(narrow, wide, strict=True):
        torch.testing.assert_close(a.double(), b.double(), rtol=1e-5, atol=2e-4)


def one_path():
    steps = np.arange(2)
    return FrameGraph(steps, steps + 1, steps, np.zeros(2), np.array([[-np.inf], [-np.inf], [0]]))


def test_scores_beyond_float32s_range_are_redone_in_float64(device):
    scores = torch.tensor([[[-300.0, 0.0], [0.0, -200.0]]], device=device)
    result = forward_backward(one_path(), scores, [2])
    assert result.log_total.item() == pytest.approx(-500)
    torch.testing.assert_close(result.occupancy[0].cpu(), torch.eye(2).double())


def test_an_utterance_with_no_path_is_marked_and_spoils_no_other(device):
    scores = torch.zeros(4, 3, 2, device=device)
    scores[1, 2] = scores[2, 0] = torch.nan  # past the end of one, and inside the other
    result = forward_backward(one_path(), scores, [3, 2, 2, 0])
    assert result.valid.tolist() == [False, True, False, False]
    assert result.occupancy.sum((1, 2)).tolist() == [0, 2, 0, 0]


@pytest.mark.parametrize("shape", [(1, 1, 2), (1, 2, 1), (2, 2, 2)])
def test_scores_of_the_wrong_shape_are_refused(shape):
    with pytest.raises(ValueError, match="do not cover"):
        forward_backward(one_path(), torch.zeros(shape), [2])


@pytest.mark.parametrize("histories", [0, 3, 100])
def test_the_phone_ngram_is_normalised_and_holds_its_own_text(histories):
    rng = np.random.default_rng(0)
    sequences = [rng.integers(0, 3, n) for n in rng.integers(0, 5, 12)]
    graph, weights = phone_ngram(sequences, np.arange(6).reshape(3, 2), histories=histories)
    onsets = FrameGraph(
        *(
            x[(graph.pdf % 2 == 0) & (graph.target < graph.source[graph.pdf % 2 == 1].min())]
            for x in (graph.source, graph.target, graph.pdf, graph.weight)
        ),
        graph.final,
    )
    for state in np.unique(onsets.source):
        leaving = np.exp(onsets.weight[onsets.source == state]).sum() + np.exp(
            graph.final[state, 0]
        )
        assert leaving == pytest.approx(1)
    for sequence, weight in zip(sequences, weights, strict=True):
        if len(sequence):
            assert dict(paths(graph, len(sequence)))[tuple(2 * sequence)] == pytest.approx(weight)
    if not histories:
        pairs = [p for s in sequences if len(s) for p in itertools.pairwise([-1, *s, -2])]
        wanted = sum(np.log(pairs.count(p) / sum(q[0] == p[0] for q in pairs)) for p in pairs)
        assert weights.sum() == pytest.approx(wanted)
