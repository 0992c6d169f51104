from dataclasses import dataclass, replace

import numpy as np
import psutil
import pytest
from corpora import filterbanks, tones, write_corpus
from hypothesis import given
from hypothesis import strategies as st
from lhotse import Fbank, FbankConfig
from models import features_of
from scipy.fft import dct

from optuna_asr.asr.array_file import concatenate_to_file, read_rows
from optuna_asr.asr.data.transforms import Padding, SpeedCopies, Subset
from optuna_asr.asr.frontend.cepstra import Cepstra
from optuna_asr.asr.frontend.features import Span
from optuna_asr.asr.frontend.filterbanks import Filterbanks
from optuna_asr.asr.frontend.loudness import speech_level, speech_weights
from optuna_asr.asr.frontend.normalise import Normalise, Prior
from optuna_asr.asr.frontend.pieces import pieces
from optuna_asr.asr.frontend.pipeline import Pipeline, Source
from optuna_asr.asr.frontend.sound import Samples
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.flow import Store
from optuna_asr.recipes.stages.corpus import Corpus

RATE = 16000
WORDS = tones(["LOW", "HIGH", "MID"], np.random.default_rng(0)).astype(np.float32)


def noise(seconds, deviation, seed=1):
    samples = deviation * np.random.default_rng(seed).standard_normal(round(seconds * RATE))
    return samples.astype(np.float32)


def seconds_of(samples, trim_noise=True):
    return [(a / RATE, b / RATE) for a, b in pieces(Samples(samples, RATE), trim_noise)]


@given(st.lists(st.integers(0, 4), max_size=6))
def test_parts_are_written_end_to_end(tmp_path_factory, lengths):
    parts = [np.full((n, 2), i) for i, n in enumerate(lengths)]
    rows, offsets = concatenate_to_file(iter(parts), "f4", tmp_path_factory.getbasetemp() / "x.npy")
    assert rows.tolist() == [row for part in parts for row in part.tolist()]
    assert np.diff(offsets).tolist() == lengths


def test_filterbanks_are_lhotses_at_a_fixed_level():
    scaled = WORDS * 1000 / (0.2 / np.sqrt(2))  # the beeps' root mean square
    wanted = Fbank(FbankConfig(num_filters=40)).extract(scaled.astype(np.float32), RATE)
    assert np.abs(Filterbanks().extract(WORDS) - wanted).mean() < 0.05


@given(st.floats(1e-4, 1e3))
def test_gain_changes_no_feature(gain):
    extractor = Filterbanks()
    np.testing.assert_allclose(
        extractor.extract(np.float32(gain) * WORDS), extractor.extract(WORDS), atol=0.01
    )


def test_neither_quiet_nor_a_click_changes_the_speech_level():
    padded = np.concatenate([noise(5, 0.002), WORDS, np.zeros(RATE, np.float32)])
    padded[1000:1010] = 30
    assert speech_level(padded, RATE) == pytest.approx(0.2 / np.sqrt(2), rel=0.03)
    assert np.isfinite(Filterbanks().extract(np.zeros(400, np.float32))).all()


def test_cepstra_are_the_cosine_transform_and_its_slopes(tmp_path):
    spectrum = np.random.default_rng(0).normal(size=23)
    found = Cepstra().apply(features_of(np.arange(20)[:, None] * spectrum), tmp_path)[0][4:-4]
    wanted = dct(spectrum)[:13] / np.sqrt(2 * 23)
    np.testing.assert_allclose(found[:, :13], np.arange(4, 16)[:, None] * wanted, atol=1e-4)
    np.testing.assert_allclose(found[:, 13:] - np.append(wanted, np.zeros(13)), 0, atol=1e-4)


def test_normalisation_pools_only_what_it_is_told_to(tmp_path):
    a, b, c = np.random.default_rng(0).normal([[[1]], [[5]], [[9]]], 3, (3, 50, 2))
    features = features_of(a, b, np.empty((0, 2)), c, speakers="xxxy")
    pooled = Normalise(by="speaker", variance=True).apply(features, tmp_path)
    both = np.vstack([a, b])
    np.testing.assert_allclose(pooled[1], (b - both.mean(0)) / both.std(0), atol=1e-5)
    np.testing.assert_allclose(pooled[3], (c - c.mean(0)) / c.std(0), atol=1e-5)
    alone = Normalise(by="utterance").apply(features, tmp_path)
    np.testing.assert_allclose(alone[1], b - b.mean(0), atol=1e-5)


def test_a_prior_counts_as_frames_and_quiet_frames_do_not(tmp_path):
    frames = np.array([[1.0], [3.0], [-50.0]])
    features = replace(features_of(frames), speech=np.array([1, 1, 0]))
    step = Normalise(prior=Prior(mean=np.array([10.0]), variance=np.array([1.0]), frames=6))
    np.testing.assert_allclose(step.apply(features, tmp_path)[0], frames - (1 + 3 + 60) / 8)
    learned = Normalise().with_prior(features_of([[0], [2]], [[6], [10]]), seconds=0.5).prior
    assert (learned.mean, learned.variance, learned.frames) == (4.5, 2.5, 50)


@pytest.mark.parametrize("quiet_weight", [0.1, 0.4, 1.0])
def test_a_frame_40_db_below_the_peak_has_the_quiet_weight(quiet_weight, tmp_path):
    tone = np.sin(np.arange(RATE) * np.pi / 8)
    weights = speech_weights(np.concatenate([tone, tone / 100]), RATE)[[50, 150]]
    features = replace(features_of([[0.0], [7.0]]), speech=weights)
    mean = -Normalise(quiet_weight=quiet_weight).apply(features, tmp_path)[0][0, 0]
    assert mean == pytest.approx(7 * quiet_weight / (1 + quiet_weight))


@pytest.mark.parametrize("deviation", [0, 1e-4, 0.003, 0.02])
@pytest.mark.parametrize("seconds", [1.5, 10])
def test_silence_and_steady_noise_are_trimmed_from_the_ends(deviation, seconds):
    padded = np.concatenate([noise(seconds, deviation), WORDS, noise(seconds, deviation, seed=2)])
    ((first, end),) = seconds_of(padded)
    first_beep, last_beep_end = seconds + 0.125, seconds + len(WORDS) / RATE - 0.125
    assert first_beep - 0.55 < first < first_beep - 0.05
    assert last_beep_end + 0.05 < end < last_beep_end + 0.55


def test_speech_is_never_trimmed():
    held_note = np.sin(np.arange(2 * RATE, dtype=np.float32))
    assert seconds_of(np.concatenate([0.3 * held_note, WORDS, 0.3 * held_note])) == [(0, 5.1)]
    assert seconds_of(WORDS) == [(0, 1.1)]
    assert seconds_of(noise(3, 0.1)) == seconds_of(noise(3, 0)) == []


def test_a_long_recording_is_cut_at_pauses_and_nothing_is_lost():
    found = seconds_of(np.tile(np.concatenate([WORDS, noise(0.4, 0.003)]), 70))
    assert [first for first, _ in found[1:]] == [end for _, end in found[:-1]]
    assert found[0][0] == 0 and found[-1][1] > 104.4
    assert all(10 <= end - first <= 30 for first, end in found)
    assert all(not 0.125 < first % 1.5 < 0.975 for first, _ in found)


@dataclass(frozen=True)
class EveryOther:
    def apply(self, features, folder):
        return features.mapped(folder, lambda i: features[i][::2], frame_shift=0.02)


def test_every_source_has_a_span_and_a_step_may_change_the_frame_rate(tmp_path):
    def damaged():
        raise InputError("damaged")

    two_parts = np.concatenate([WORDS, noise(5, 0.003), WORDS])
    sounds = {"split": lambda: Samples(two_parts, RATE), "bad": damaged}
    sounds["narrow"] = lambda: Samples(WORDS[::2], 8000)
    sounds["silent"] = lambda: Samples(noise(1, 0), RATE)
    errors = []
    features = Pipeline(Filterbanks(), [EveryOther(), Normalise()]).run(
        (Source(Span(name, "speaker"), open) for name, open in sounds.items()),
        tmp_path,
        whole=False,
        on_error=lambda span, error: errors.append(span.utterance),
    )
    assert errors == ["bad"]
    assert features.by_utterance() == [[0, 1], [2], [3], [4]]
    assert 5.7 < features.spans[1].start < 6.2
    assert (features.frame_shift, features.lengths[2:].tolist()) == (0.02, [0, 55, 0])
    assert len(features.speech) == len(features.frames)
    assert [path.name for path in tmp_path.iterdir()] == ["frames.npy"]


@pytest.fixture
def beep(tmp_path):
    store = Store(tmp_path / "cache")
    return store, Corpus.open(
        CorpusOptions(str(write_corpus(tmp_path / "beep", rate=22050))), store
    )


def test_the_times_of_an_augmented_copy_lead_back_to_its_utterance(beep):
    store, corpus = beep
    copies = store.run(filterbanks(corpus.train.then(SpeedCopies(RATE), Padding(share=0.5))))
    assert copies.copies == 3
    assert {round(span.speed, 2) for span in copies.spans} == {0.9, 1.0, 1.1}
    assert 0.3 < np.mean([span.start < 0 for span in copies.spans]) < 0.7
    for i, span in enumerate(copies.spans):
        beeping = np.flatnonzero(copies.speech[copies.rows(i)] > 0.9)
        times = span.start + span.speed * copies.frame_shift * beeping[[0, -1]]
        assert times == pytest.approx([0.125, 0.965], abs=0.025)


def test_a_subset_has_the_hours_asked_for(beep):
    _, corpus = beep
    every = corpus.train.then(SpeedCopies(RATE))
    durations = [cut.duration for cut in every.then(Subset(hours=10 / 3600)).cuts()]
    assert 10 <= sum(durations) < 11.3 and max(durations) > 1.2
    short = every.then(Subset(hours=4.5 / 3600, shortest_hours=10 / 3600)).cuts()
    assert [round(cut.duration, 2) for cut in short] == [1.0] * 5


def test_rows_that_were_read_leave_no_pages_in_memory(tmp_path):
    every = np.arange(1 << 20, dtype="f4").reshape(-1, 256)
    rows, _ = concatenate_to_file([every], "f4", tmp_path / "x.npy")
    np.testing.assert_array_equal(read_rows(np.asarray(rows), 3, 4000), every[3:4000])
    (mapped,) = (m for m in psutil.Process().memory_maps() if m.path == str(tmp_path / "x.npy"))
    assert mapped.rss == 0
