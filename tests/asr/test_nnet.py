from dataclasses import replace

import numpy as np
import pytest
import torch
from oracles import paths
from problems import DEVICES

from optuna_asr.asr import device as devices
from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.model import Alignment
from optuna_asr.asr.gmm.tree import Tree
from optuna_asr.asr.graph.lexicon import SILENCE, SILENCE_UNIT
from optuna_asr.asr.nnet import sequence
from optuna_asr.asr.nnet.frame import train_frames
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import Scores, Tdnn
from optuna_asr.asr.nnet.targets import make_targets
from optuna_asr.asr.nnet.utterances import Utterances
from optuna_asr.asr.sequence import Criterion, Objective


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
        reference = targets.reference(i, np.arange(len(targets.pdfs))[features.rows(i)][1::3])
        assert [p for p in reference.frames if p % 2 == 0][:5] == reference.phones[:, 0].tolist()
    # Five frames and five onsets leave one path: its weight is the phone sequence's.
    weights = dict(paths(targets.denominator, 5))
    for i in targets.aligned:
        reference = targets.reference(i, [])
        assert weights[tuple(reference.phones[:, 0])] == pytest.approx(reference.weight)
    onsets_only = [
        w for n in range(1, 9) for p, w in paths(targets.denominator, n) if not any(np.array(p) % 2)
    ]
    assert 0.7 < np.exp(onsets_only).sum() < 1


def test_a_pass_hears_each_utterance_once_with_labels_that_follow_its_tempo(spoken):
    features, targets = spoken
    numbered = replace(features, frames=np.arange(len(features.frames), dtype="f4")[:, None])
    batches = Utterances(numbered, targets, targets.aligned, 100, 2, 0.0, "cpu").batches
    heard = []
    for own, batch in batches(np.random.default_rng(0)):
        for i, rows, said in zip(own, batch.inputs[..., 0].int(), batch.references, strict=True):
            assert features.offsets[i] == rows.min() < rows.max() == features.offsets[i + 1] - 1
            assert said.frames.tolist() == targets.pdfs[rows[7::3]][: len(said.frames)].tolist()
        heard += own.tolist()
        if len(heard) >= 59:
            break
    assert sorted(heard) == targets.aligned.tolist()


def trained(spoken, device, kind="tdnn", units=16, layers=2, epochs=30, rate=0.02):
    curve = []
    model = train_frames(
        *spoken,
        units=units,
        layers=layers,
        epochs=epochs,
        initial_lr=rate,
        final_lr=0.0,
        dropout=0.1,
        augmentation=0.2,
        seed=3,
        kind=kind,
        device=device,
        report=lambda step, steps, cross_entropy: curve.append(cross_entropy),
    )
    assert curve[-1] < 0.6 * curve[0]
    return model


SETTINGS = sequence.Settings(
    "mmi", 0.0, 0.0, 0.5, "ng", "kronecker", "covariance-blocks", 0.3, 1.0, 1.0, 8, 0.2, 0.1, 3
)


def sequence_trained(model, spoken, device, wers, **changes):
    seen, curves, wers = [], [], iter(wers)
    best, skipped = sequence.train_sequences(
        model,
        *spoken,
        lambda checkpoint: seen.append(checkpoint) or next(wers),
        replace(SETTINGS, **changes),
        device=device,
        report=lambda step, steps, **metrics: curves.append(metrics),
    )
    criterion = Criterion(changes.get("criterion", "mmi"), spoken[1].denominator, 0.5)
    data = Utterances(*spoken, spoken[1].aligned, 9999, model.network("cpu").context, 0.2, device)
    _, batch = next(data.batches(np.random.default_rng(0)))
    before, after = (
        Objective(Scores(m.network(device)), criterion).losses([batch]).sum() for m in seen[::4]
    )
    assert after < before
    assert not any(metrics.get("skipped") for metrics in curves)
    return next(i for i, checkpoint in enumerate(seen) if checkpoint is best), best, skipped


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "changes",
    [
        {"updates": 80},
        {"optimizer": "sgd", "step_scale": 0.3, "updates": 80},
        {"optimizer": "hf", "boost": 0.1},
        {"optimizer": "dsag-hf", "criterion": "smbr"},
        {"fisher": "frame", "criterion": "mpe"},
        {"fisher": "utterance"},
    ],
    ids=str,
)
def test_training_learns_repeats_itself_and_keeps_the_best_checkpoint(spoken, device, changes):
    runs = [
        sequence_trained(trained(spoken, device), spoken, device, [9, 8, 3, 5, 4], **changes)
        for _ in range(2)
    ]
    assert [(chosen, skipped) for chosen, _, skipped in runs] == [(2, [])] * 2
    if device == "cpu":
        np.testing.assert_equal(runs[0][1].state, runs[1][1].state)


@pytest.mark.parametrize("device", DEVICES)
def test_the_posters_network_trains_and_long_utterances_are_named(spoken, device, monkeypatch):
    monkeypatch.setattr(sequence, "LONGEST", 42)
    model = trained(spoken, device, "sigmoid", 1000, 5, epochs=20, rate=0.001)
    chosen, _, skipped = sequence_trained(
        model, spoken, device, [1, 2, 2, 2, 2], step_scale=0.1, updates=60
    )
    assert chosen == 0
    assert skipped == [i for i in range(1, 60) if spoken[0].lengths[i] > 42] != []
