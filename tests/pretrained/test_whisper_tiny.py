"""The real whisper-tiny, from the hub, on a few minutes of spoken digits."""

import csv

import numpy as np
import pytest
import soundfile
from kaldialign import edit_distance

from optuna_asr import Recognizer
from optuna_asr.asr.frontend.sound import resampled

RATE = 8000


@pytest.fixture(scope="module")
def rows(speech):
    with (speech / "digits/digits.csv").open(newline="") as file:
        every = [row | {"audio": speech / "digits" / row["audio"]} for row in csv.DictReader(file)]
    steps = {"train": 4, "dev": 10, "test": 50}
    return {split: [r for r in every if r["split"] == split][::n] for split, n in steps.items()}


@pytest.fixture(scope="module")
def run(new_cli, rows):
    cli = new_cli()
    with (cli.folder / "digits.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows["train"][0]))
        table.writeheader()
        table.writerows(row for part in rows.values() for row in part)
    result = cli.json(
        *("run", "pretrained", "--model", "openai/whisper-tiny", "--corpus", "digits.csv"),
        *("--set", "epochs=2", "--set", "encoder_layers=0", "--export", "out"),
    )
    return result, Recognizer.load(cli.folder / "out")


def test_fine_tuning_beats_a_baseline_that_is_forgiven_its_digits(run):
    result, recognizer = run
    assert result["dev"]["wer"] <= 10
    assert result["dev"]["wer"] < result["baseline"]["dev"]["wer"] < 70
    assert recognizer.model.source.language == "en"
    assert recognizer.model.source.checkpoint.folder.joinpath("normalizer.json").is_file()
    assert len(recognizer.model.source.checkpoint.revision) == 40


def test_a_long_recording_has_its_words_at_their_times(run, rows):
    rng = np.random.default_rng(0)
    parts = []
    spans = []
    for row in rng.permutation(rows["dev"] * 2):
        parts.append(np.zeros(round(rng.uniform(0.3, 0.9) * RATE), np.float32))
        start = sum(map(len, parts)) / RATE
        parts.append(soundfile.read(row["audio"], dtype="float32")[0])
        spans.append((row["text"], start, start + len(parts[-1]) / RATE))
    assert spans[-1][2] > 30
    words = run[1].transcribe(np.concatenate(parts), rate=RATE).words
    assert edit_distance([text for text, *_ in spans], [word.text for word in words])["total"] <= 8
    in_place = [
        any(w.text == text and start - 0.2 < (w.start + w.end) / 2 < end + 0.2 for w in words)
        for text, start, end in spans
    ]
    assert np.mean(in_place) >= 0.75
    assert np.mean([word.end - word.start for word in words]) < 0.6


def test_noise_gives_no_words(run):
    rng = np.random.default_rng(0)
    time = np.arange(3 * RATE) / RATE
    hiss = 0.1 * rng.standard_normal(len(time))
    sounds = [
        hiss,
        hiss * (time % 1 < 0.3),
        0.3 * np.sin(2 * np.pi * 440 * time) * (time % 1 < 0.5),
    ]
    sounds.append(resampled(hiss[:3000], 1000, RATE) * np.hanning(len(time)))
    sounds = [(x + 1e-4 * rng.standard_normal(len(x))).astype(np.float32) for x in sounds]
    assert [found.text for found in run[1].transcribe(sounds, rate=RATE)] == [""] * 4
