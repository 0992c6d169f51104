from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from models import features_of
from oracles import paths
from problems import DEVICES

from optuna_asr.asr import device as devices
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.hmm.phones import SILENCE, SILENCE_UNIT
from optuna_asr.asr.hmm.tree import Tree
from optuna_asr.asr.nnet import optimizers, train_sequence
from optuna_asr.asr.nnet.distortion import Distortion
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import Architecture, Scores
from optuna_asr.asr.nnet.targets import TargetSettings, make_targets
from optuna_asr.asr.nnet.train_frame import FrameTraining, train_frames
from optuna_asr.asr.nnet.train_sequence import SequenceTraining, train_sequences
from optuna_asr.asr.nnet.utterances import UtteranceBatches
from optuna_asr.asr.sequence import Criterion, Objective


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 0.05)])
@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("length", [1, 10, 31])
def test_scores_match_plain_convolutions(length, stride, bfloat16, tolerance, monkeypatch):
    monkeypatch.setattr(devices, "_has_bfloat16", lambda kind: True)
    torch.manual_seed(0)
    frames = np.random.default_rng(0).normal(size=(length, 5)).astype(np.float32)
    network = Architecture("tdnn", units=8, layers=3, stride=stride).build(5, 6).eval()
    model = replace(Hybrid.of(network, Tree.monophone(4, 2), 0.3), mixed_precision=bfloat16)
    y = np.pad(frames, ((3 * stride, 3 * stride + -length % stride), (0, 0)), "edge")
    y = torch.tensor(y).view(-1, 5 * stride).T[None]
    for n, layer in enumerate(network.layers):
        kernel = layer.linear.weight.view(8, 3, -1).transpose(1, 2)
        out = layer.norm(torch.conv1d(y, kernel, layer.linear.bias).relu())
        y = out + y[..., 1:-1] if n else out
    wanted = network.output(y[0].T).detach()
    np.testing.assert_allclose(model.scorer("cpu")(frames).frames, wanted, atol=tolerance)


def test_the_convolution_of_training_is_the_product_of_decoding():
    torch.manual_seed(0)
    network = Architecture("tdnn", units=8, layers=2).build(5, 6).eval()
    network.mixed_precision = False
    frames = torch.randn(2, 30, 5)
    decoding = network(frames)
    for layer in network.layers:
        layer.training = True  # and not its batch normalisation
    torch.testing.assert_close(network(frames), decoding)


@pytest.mark.parametrize("kind", ["tdnn", "cnn-tdnn", "sigmoid"])
@pytest.mark.parametrize("inputs", [23, 40])
def test_a_model_keeps_every_tensor_and_its_outputs_see_only_their_context(kind, inputs):
    torch.manual_seed(0)
    network = Architecture(kind, units=8, layers=2).build(inputs, 6)
    network.mixed_precision = False
    frames = torch.randn(1, 3 * (5 + 2 * network.context), inputs)
    network(frames)  # moves the batch statistics
    state = torch.get_rng_state()
    copy = Hybrid.of(network, Tree.monophone(4, 2), 0.3).network("cpu")
    assert torch.equal(torch.get_rng_state(), state)
    torch.testing.assert_close(copy.state_dict(), network.state_dict(), rtol=0, atol=0)
    whole = network.eval()(frames)
    assert whole.shape == (1, 5, 6)
    torch.testing.assert_close(network(frames[:, 3:-3]), whole[:, 1:-1])


def test_a_warp_moves_a_peak_a_little_and_an_equaliser_is_the_same_at_all_times():
    rng = np.random.default_rng(0)
    ramp = torch.arange(40.0).expand(500, 2, 40)
    places = Distortion(warp=1.0).transform(ramp, rng)[:, 0]  # where each filter was read from
    assert places[:, [0, -1]].round(decimals=3).unique().tolist() == [0, 39]
    assert (places.diff(dim=1) > 0).all()
    assert (places[:, 20] - 20).std() == pytest.approx(1.08, abs=0.15)
    offsets = Distortion(equaliser=1.0).transform(ramp, rng) - ramp
    torch.testing.assert_close(offsets[:, 0], offsets[:, 1])
    assert offsets.diff(dim=2).std() < 0.4 * offsets.std()
    assert Distortion().mask(Distortion().transform(ramp, rng), rng).equal(ramp)


@pytest.fixture(scope="module")
def aligned():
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
    features = features_of(*np.split(x, np.cumsum(list(map(len, utterances)))[:-1]))
    return features, Alignment(frames, contexts, 3)


@pytest.fixture(scope="module")
def spoken(aligned):
    features, _ = aligned
    return features, make_targets(features, *aligned, TargetSettings(8, False), phones=5)


@given(
    speed=st.sampled_from([0.5, 0.9, 1.0, 1.1]),
    frame_shift=st.sampled_from([0.005, 0.01, 0.02]),
    before=st.sampled_from([0.0, 0.1, 0.43]),
    after=st.sampled_from([0.0, 0.2]),
)
def test_targets_follow_the_time_of_a_padded_faster_copy(
    aligned, speed, frame_shift, before, after
):
    original, alignment = aligned
    lengths = np.round((before + 0.01 * original.lengths / speed + after) / frame_shift).astype(int)
    copies = features_of(*(np.zeros((n, 2)) for n in lengths), frame_shift=frame_shift)
    spans = [replace(span, start=-before * speed, speed=speed) for span in copies.spans]
    copies = replace(copies, spans=spans[::-1], offsets=np.cumsum([0, *lengths[::-1]]))
    targets = make_targets(copies, *aligned, TargetSettings(8, False, stride=1), phones=5)
    assert targets.aligned.tolist() == list(range(59))  # the last is the unaligned utterance's

    spoken_phones = alignment.contexts[alignment.frames // 3, 1] // 4
    for i in targets.aligned:
        source = np.pad(spoken_phones[original.rows(59 - i)], 200, constant_values=SILENCE)
        found = targets.tree.pdf_phones[targets.pdfs[copies.rows(i)]]
        middles = ((np.arange(len(found)) + 0.5) * frame_shift - before) * speed
        # A frame whose middle is on a boundary may take either side.
        nearby = [source[200 + np.floor(100 * middles + d).astype(int)] for d in (-0.01, 0.01)]
        assert ((found == nearby[0]) | (found == nearby[1])).all()
        assert targets.first[i + 1] - targets.first[i] == 5


def test_padding_adds_silence_to_words_that_were_trimmed_tight():
    contexts = np.array([[0, 0, 0], [SILENCE, 15, SILENCE]])
    alignment = Alignment(np.repeat([3, 4, 5], 4).astype(np.int32), contexts, 3)
    tight = features_of(np.random.default_rng(0).normal(size=(12, 2)))
    padded = features_of(np.zeros((30, 2)))
    padded = replace(padded, spans=[replace(padded.spans[0], start=-0.1)])
    targets = make_targets(padded, tight, alignment, TargetSettings(8, False), phones=4)
    phones = targets.tree.pdf_phones
    assert phones[targets.pdfs].tolist() == [SILENCE] * 10 + [3] * 12 + [SILENCE] * 8
    assert phones[targets.phones[:, 0]].tolist() == [SILENCE, 3, SILENCE]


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
    batches = UtteranceBatches(
        numbered, targets, targets.aligned, 100, 3, 2, Distortion(), "cpu"
    ).forever
    heard = []
    for own, batch in batches(np.random.default_rng(0)):
        for i, rows, said in zip(own, batch.inputs[..., 0].int(), batch.references, strict=True):
            assert features.offsets[i] == rows.min() < rows.max() == features.offsets[i + 1] - 1
            assert said.frames.tolist() == targets.pdfs[rows[7::3]][: len(said.frames)].tolist()
        heard += own.tolist()
        if len(heard) >= 59:
            break
    assert sorted(heard) == targets.aligned.tolist()


DISTORTION = Distortion.of_adapted_features(0.2)


def trained(spoken, device, kind="tdnn", units=16, layers=2, epochs=30, rate=0.02):
    curve = []
    model = train_frames(
        *spoken,
        Architecture(kind, units, layers),
        FrameTraining(epochs, peak_lr=rate, dropout=0.1, distortion=DISTORTION, seed=3),
        device=device,
        report=lambda step, steps, cross_entropy: curve.append(cross_entropy),
    )
    assert curve[-1] < 0.6 * curve[0]
    return model


SETTINGS = SequenceTraining(
    passes=1, updates=8, smoothing=0, acoustic_scale=0.5, dropout=0.1, distortion=DISTORTION, seed=3
)


def sequence_trained(model, spoken, device, wers, **changes):
    seen, curves, wers = [], [], iter(wers)
    best, skipped = train_sequences(
        model,
        *spoken,
        lambda checkpoint: seen.append(checkpoint) or next(wers),
        replace(SETTINGS, **changes),
        device=device,
        report=lambda step, steps, **metrics: curves.append(metrics),
    )
    criterion = Criterion(changes.get("criterion", "mmi"), spoken[1].denominator, 0.5)
    context = model.network("cpu").context
    data = UtteranceBatches(*spoken, spoken[1].aligned, 9999, 3, context, DISTORTION, device)
    _, batch = next(data.forever(np.random.default_rng(0)))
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
        {"optimizer": optimizers.Sgd(step_scale=0.3), "updates": 80},
        {"optimizer": optimizers.HessianFree(0.3), "boost": 0.1},
        {"optimizer": optimizers.HessianFree(0.3, average_gradients=True), "criterion": "smbr"},
        {"optimizer": optimizers.SampledNg(0.3, "frame"), "criterion": "mpe"},
        {"optimizer": optimizers.SampledNg(0.3, "utterance")},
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
        np.testing.assert_equal(runs[0][1].tensors, runs[1][1].tensors)


@pytest.mark.parametrize("device", DEVICES)
def test_the_posters_network_trains_and_long_utterances_are_named(spoken, device, monkeypatch):
    monkeypatch.setattr(train_sequence, "LONGEST_SECONDS", 0.425)
    model = trained(spoken, device, "sigmoid", 1000, 5, epochs=20, rate=0.001)
    chosen, _, skipped = sequence_trained(
        model,
        spoken,
        device,
        [1, 2, 2, 2, 2],
        optimizer=optimizers.KroneckerNg(step_scale=0.1),
        updates=60,
    )
    assert chosen == 0
    assert skipped == [i for i in range(1, 60) if spoken[0].lengths[i] > 42] != []
