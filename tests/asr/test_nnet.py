import numpy as np
import pytest
import torch
from oracles import path_scores, paths

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.model import Alignment
from optuna_asr.asr.gmm.tree import Tree
from optuna_asr.asr.graph.lexicon import SILENCE, SILENCE_UNIT
from optuna_asr.asr.lattice.criteria import Reference, expand_phones
from optuna_asr.asr.nnet import device as devices
from optuna_asr.asr.nnet.frame import train_frames
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.natural_gradient import NaturalGradient, natural_direction
from optuna_asr.asr.nnet.network import STRIDE, Tdnn
from optuna_asr.asr.nnet.objective import Batch, Objective
from optuna_asr.asr.nnet.sequence import train_sequences
from optuna_asr.asr.nnet.targets import make_targets

CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
)
PHONES, WEIGHTS = np.array([[0, 1], [2, 3]]), np.log([0.4, 0.6])
LOOP = expand_phones(np.zeros(2, int), np.zeros(2, int), PHONES, WEIGHTS, np.zeros(1))


@pytest.fixture(params=["cpu", CUDA])
def device(request):
    return request.param


def problem(criterion, device):
    """A float64 network of 95 parameters, and two batches of random utterances."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = Tdnn(1, 3, 2, 4).double().to(device).eval()
    parameters, phones = list(network.parameters()), torch.tensor([0, 0, 1, 1], device=device)

    def batch(*lengths):
        references = []
        for length in lengths:
            said = rng.integers(0, 2, 2)
            frames = np.append(PHONES[said[0], [0] + [1] * (length - 2)], PHONES[said[1], 0])
            references.append(Reference(PHONES[said], WEIGHTS[said].sum(), frames))
        inputs = rng.normal(size=(len(lengths), STRIDE * (max(lengths) + 5), 1))
        return Batch(torch.tensor(inputs, device=device), references)

    objective = Objective(network.scores, parameters, criterion, 0.7, LOOP, phones)
    return objective, [batch(5, 3, 4), batch(2, 4)]


def enumerated_mmi_gradients(objective, batches):
    rows = []
    for batch in batches:
        for inputs, reference in zip(batch.inputs, batch.references, strict=True):
            scores = 0.7 * objective.scores(inputs[None])[0]
            every, onsets = list(paths(LOOP, len(reference.frames))), list(reference.phones[:, 0])
            right = [path for path in every if [p for p in path[0] if p % 2 == 0] == onsets]
            loss = path_scores(every, scores).logsumexp(0) - path_scores(right, scores).logsumexp(0)
            gradients = torch.autograd.grad(loss, objective.parameters)
            rows.append(torch.cat([gradient.flatten() for gradient in gradients]))
    return torch.stack(rows)


@pytest.mark.parametrize("criterion", ["mmi", "mpe", "smbr"])
def test_gradients_agree_with_finite_differences(criterion, device):
    objective, batches = problem(criterion, device)
    origin, (_, gradient) = objective.position(), objective.gradient(batches)

    def loss(step):
        objective.move_to(origin + step)
        return objective.losses(batches).sum()

    steps = 1e-6 * torch.eye(len(origin)).to(origin)
    differences = torch.stack([(loss(step) - loss(-step)) / (2 * step.sum()) for step in steps])
    assert gradient.norm() > 0.01
    torch.testing.assert_close(gradient, differences, rtol=0, atol=1e-8)


@pytest.mark.parametrize("criterion", ["mmi", "smbr"])
@pytest.mark.parametrize("damping", [1e-3, 1.0])
def test_the_step_agrees_with_a_dense_solve_and_lowers_the_loss(criterion, damping, device):
    objective, batches = problem(criterion, device)
    origin, (losses, gradient) = objective.position(), objective.gradient(batches)
    rows = enumerated_mmi_gradients(objective, batches[:1])
    fisher = rows.T @ rows / len(rows)
    ridge = damping * fisher.trace() / len(rows)
    wanted = -ridge * torch.linalg.solve(fisher + ridge * torch.eye(len(origin)).to(rows), gradient)
    found = natural_direction(gradient, objective.utterance_gradients(batches[:1]), damping)
    torch.testing.assert_close(found, wanted, rtol=1e-6, atol=1e-10)

    NaturalGradient(objective, damping).update(batches, batches[:1])
    step = objective.position() - origin
    torch.testing.assert_close(step / step.norm(), wanted / wanted.norm(), rtol=1e-6, atol=1e-9)
    assert objective.losses(batches).sum() < losses.sum()


def test_an_utterance_too_short_for_its_phones_is_counted_and_harms_nothing():
    objective, batches = problem("mmi", "cpu")
    batches[1].references[0] = Reference(PHONES[[0, 1, 0]], 0.0, np.array([0, 2]))
    before = NaturalGradient(objective, 0.1).update(batches, batches)
    assert before.isnan().tolist() == [False, False, False, True, False]
    assert objective.losses(batches).nansum() < before.nansum()


def test_an_update_that_finds_only_nan_leaves_the_weights_alone():
    objective, batches = problem("mmi", "cpu")
    origin = objective.position()
    batches[0].inputs[0, 7] = torch.nan
    NaturalGradient(objective, 0.1).update(batches, batches[1:])
    assert torch.equal(objective.position(), origin)


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 0.05)])
def test_batched_scores_match_plain_convolutions_on_each_utterance(
    bfloat16, tolerance, monkeypatch
):
    monkeypatch.setattr(devices, "_has_bfloat16", lambda kind: bfloat16)
    torch.manual_seed(0)
    lengths = [10, 0, 31, 1]
    x = np.random.default_rng(0).normal(size=(42, 5)).astype(np.float32)
    features = Features(*[list("abcd")] * 3, [], np.cumsum([0, *lengths]), x)
    network = Tdnn(5, 8, 3, 6).eval()
    found = dict(Hybrid.of(network, Tree.monophone(4, 2), 0.3).emissions(features, "cpu"))
    assert found[1].frames.shape == (0, 6)
    for i in (0, 2, 3):
        y = np.pad(features[i], ((9, 9 + -lengths[i] % 3), (0, 0)), "edge")
        y = torch.tensor(y).view(-1, 15).T[None]
        for n, layer in enumerate(network.layers):
            kernel = layer.linear.weight.view(8, 3, -1).transpose(1, 2)
            out = layer.norm(torch.conv1d(y, kernel, layer.linear.bias).relu())
            y = out + y[..., 1:-1] if n else out
        wanted = network.output(y[0].T).detach()
        np.testing.assert_allclose(found[i].frames, wanted, atol=tolerance)


@pytest.fixture(scope="module")
def spoken():
    """Sixty utterances of three noisy one-phone words between silences, the first unaligned."""
    rng = np.random.default_rng(0)
    units = [SILENCE_UNIT, 15, 19]
    contexts = np.array([[0, 0, 0], *([SILENCE, unit, SILENCE] for unit in units)])
    utterances = [
        np.repeat(
            3 * np.array([1, *rng.integers(2, 4, 3), 1])[:, None] + range(3), rng.integers(1, 5, 15)
        )
        for _ in range(60)
    ]
    frames = np.concatenate(utterances).astype(np.int32)
    x = rng.normal(np.eye(12)[frames], 0.5).astype(np.float32)
    frames[: len(utterances[0])] = -1
    features = Features(*[["x"] * 60] * 3, [], np.cumsum([0, *map(len, utterances)]), x)
    return features, make_targets(features, Alignment(frames, contexts, 3), 5, 8, False)


def test_targets_have_one_onset_a_phone_and_a_normalised_phone_model(spoken):
    features, targets = spoken
    assert targets.aligned.tolist() == list(range(1, 60))
    for i in targets.aligned:
        reference = targets.reference(features, i)
        assert [p for p in reference.frames if p % 2 == 0][:5] == reference.phones[:, 0].tolist()
    # Five frames and five onsets leave one path: its weight is the phone sequence's.
    weights = dict(paths(targets.denominator, 5))
    for i in targets.aligned:
        reference = targets.reference(features, i)
        assert weights[tuple(reference.phones[:, 0])] == pytest.approx(reference.weight)
    onsets_only = [
        w for n in range(1, 9) for p, w in paths(targets.denominator, n) if not any(np.array(p) % 2)
    ]
    assert 0.7 < np.exp(onsets_only).sum() < 1


def test_training_learns_repeats_itself_and_keeps_the_best_checkpoint(spoken, device):
    curves = []
    common = {"augmentation": 0.2, "seed": 3, "device": device}
    common["report"] = lambda step, steps, **metrics: curves.append(metrics)
    shape = {"units": 16, "layers": 2, "epochs": 30, "dropout": 0.1}
    shape |= {"initial_lr": 0.02, "final_lr": 0.0}
    model, again = (train_frames(*spoken, **shape, **common) for _ in range(2))
    assert curves[-1]["cross_entropy"] < curves[0]["cross_entropy"] / 2
    if device == "cpu":
        np.testing.assert_equal(model.state, again.state)

    seen, wers = [], iter([9.0, 8.0, 3.0, 5.0, 4.0])
    settings = {"criterion": "mmi", "damping": 0.3, "acoustic_scale": 0.3, "updates": 8}
    curves.clear()
    best = train_sequences(
        model, *spoken, lambda m: seen.append(m) or next(wers), **settings, **common
    )
    assert seen[0] is model
    assert best is seen[2]
    assert curves[-1]["loss"] < curves[1]["loss"]
    assert not any(metrics.get("skipped") for metrics in curves)
