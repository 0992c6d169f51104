import numpy as np
import pytest
import torch
from oracles import path_scores, paths

from optuna_asr.asr.lattice.criteria import Reference, expand_phones, expected_errors, mmi
from optuna_asr.asr.lattice.forward_backward import FrameGraph, forward_backward

PDFS, LENGTHS = 4, [5, 3, 1]


def random_graph(rng):
    source = np.repeat(np.arange(4), 3)
    final = rng.normal(size=(4, 1))
    final[1] = -np.inf
    return FrameGraph(
        source, rng.integers(0, 4, 12), rng.integers(0, PDFS, 12), rng.normal(size=12), final
    )


def randn(rng):
    return torch.tensor(2 * rng.normal(size=(6, PDFS, len(LENGTHS))))


@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_enumerating_paths(seed):
    rng = np.random.default_rng(seed)
    graph, scores, direction = random_graph(rng), randn(rng).requires_grad_(), randn(rng)
    result = forward_backward(graph, scores.detach(), LENGTHS, direction)

    totals = torch.stack(
        [path_scores(paths(graph, n), scores[..., b]).logsumexp(0) for b, n in enumerate(LENGTHS)]
    )
    (occupancy,) = torch.autograd.grad(totals.sum(), scores, create_graph=True)
    mean = (occupancy * direction).sum((0, 1))
    (covariance,) = torch.autograd.grad(mean.sum(), scores)
    assert result.valid.all()
    for got, wanted in zip(result, (totals, occupancy, mean, covariance), strict=False):
        torch.testing.assert_close(got, wanted, rtol=0, atol=1e-11)


def test_long_utterances_keep_their_precision_in_float32():
    rng = np.random.default_rng(0)
    graph = random_graph(rng)
    scores = torch.tensor(rng.normal(-50, 3, (1500, PDFS, 2)))
    direction = (scores > -50).double()
    wide = forward_backward(graph, scores, [1500, 700], direction)
    narrow = forward_backward(graph, scores.float(), [1500, 700], direction.float())
    assert narrow.occupancy.dtype == torch.float32
    for a, b in zip(narrow, wide, strict=True):
        torch.testing.assert_close(a.double(), b.double(), rtol=1e-5, atol=1e-4)


def one_path():
    steps = np.arange(2)
    return FrameGraph(steps, steps + 1, steps, np.zeros(2), np.array([[-np.inf], [-np.inf], [0]]))


def test_scores_beyond_float32s_range_are_redone_in_float64():
    scores = torch.tensor([[[-300.0], [0.0]], [[0.0], [-200.0]]])
    result = forward_backward(one_path(), scores, [2])
    assert result.log_total.item() == pytest.approx(-500)
    assert result.occupancy[..., 0].tolist() == [[1, 0], [0, 1]]


def test_an_utterance_with_no_path_is_marked_and_spoils_no_other():
    result = forward_backward(one_path(), torch.zeros(3, 2, 2), [3, 2])
    assert result.valid.tolist() == [False, True]
    assert result.occupancy.sum((0, 1)).tolist() == [0, 2]


PHONES = np.array([[0, 1], [2, 3]])
WEIGHTS = np.log([0.3, 0.7])
LOOP = expand_phones(np.zeros(2, int), np.zeros(2, int), PHONES, WEIGHTS, np.zeros(1))
REFERENCES = [
    Reference(PHONES[said], WEIGHTS[said].sum(), np.array(frames))
    for said, frames in (([0, 1, 0], [0, 1, 2, 0, 1]), ([1, 1], [2, 2, 3]), ([0], [0]))
]


def test_mmi_is_the_posterior_of_the_reference_phones():
    scores = randn(np.random.default_rng(0)).requires_grad_()
    losses = []
    for b, reference in enumerate(REFERENCES):
        every = list(paths(LOOP, LENGTHS[b]))
        onsets = reference.phones[:, 0].tolist()
        right = [path for path in every if [p for p in path[0] if p % 2 == 0] == onsets]
        sums = [path_scores(some, scores[..., b]).logsumexp(0) for some in (every, right)]
        losses.append(sums[0] - sums[1])
    loss, gradient = mmi(scores.detach(), LOOP, REFERENCES)
    torch.testing.assert_close(loss, torch.stack(losses), rtol=0, atol=1e-11)
    torch.testing.assert_close(gradient, torch.autograd.grad(sum(losses), scores)[0])


@pytest.mark.parametrize("classes", [[0, 1, 2, 3], [0, 0, 1, 1]], ids=["smbr", "mpe"])
def test_expected_errors_agree_with_enumeration(classes):
    scores = randn(np.random.default_rng(1)).requires_grad_()
    losses = []
    for b, reference in enumerate(REFERENCES):
        every = list(paths(LOOP, LENGTHS[b]))
        wrong = [
            np.sum(np.take(classes, p) != np.take(classes, reference.frames)) for p, _ in every
        ]
        losses.append(path_scores(every, scores[..., b]).softmax(0) @ torch.tensor(wrong).double())
    loss, gradient = expected_errors(scores.detach(), LOOP, REFERENCES, torch.tensor(classes))
    torch.testing.assert_close(loss, torch.stack(losses), rtol=0, atol=1e-11)
    torch.testing.assert_close(gradient, torch.autograd.grad(sum(losses), scores)[0])
