"""Held-out speech never reaches training: not as a corpus grows, and not under another name."""

import csv

import numpy as np
import pytest
import soundfile
from corpora import tones
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.asr.data.splits import split
from optuna_asr.asr.data.utterance import Utterance


def splits_of(sizes, attribute="speaker", **options):
    """Draw from speakers with so many utterances, and return the split of each speaker or id."""
    utterances = [
        Utterance(f"{speaker}-{n}", speaker, ("A",) * 5, "")
        for speaker, size in sizes.items()
        for n in range(size)
    ]
    drawn = split({"train": utterances}, None, None, **options)
    return {getattr(u, attribute): name for name, part in drawn.items() for u in part}


@given(st.integers(0, 10**6), st.integers(40, 80), st.integers(1, 40), st.randoms())
def test_every_speaker_stays_put_when_speakers_and_recordings_are_added(tag, count, added, rng):
    small = {f"{tag}-{n}": rng.randint(2, 4) for n in range(count)}
    grown = {name: size + rng.randint(0, 1) for name, size in small.items()}
    grown |= {f"{tag}-new{n}": rng.randint(2, 4) for n in range(added)}
    before, after = splits_of(small), splits_of(grown)
    moved = [(before[name], after[name]) for name in small if before[name] != after[name]]
    # A split that no hash fell into has borrowed one speaker, who may go back.
    assert moved == [] or (len(moved), moved[0][1]) == (1, "train")


def test_one_speakers_utterances_stay_put():
    before, after = (splits_of({"me": count}, "id") for count in (200, 1000))
    assert before == {name: after[name] for name in before}
    shares = [list(after.values()).count(name) / 1000 for name in ("dev", "test")]
    assert shares == pytest.approx([0.15, 0.15], abs=0.03)


def test_a_large_corpus_holds_out_no_more_than_is_needed_and_no_training_speaker_moves():
    before, after = (splits_of({f"s{n}": 100 for n in range(count)}) for count in (400, 500))
    assert [list(after.values()).count(name) for name in ("dev", "test")] == [40, 40]
    assert all(after[name] == "train" for name in before if before[name] == "train")


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_a_few_speakers_give_three_splits_with_enough_to_train_on(tag, count):
    names = list(splits_of({f"{tag}-{n}": 3 for n in range(count)}).values())
    assert set(names) == {"train", "dev", "test"}
    assert names.count("train") >= (0.4 * count if count > 3 else 1)


def test_a_speaker_with_most_of_the_speech_is_trained_on():
    for tag in range(30):
        assert splits_of({f"big{tag}": 90, "a": 3, "b": 3, "c": 3})[f"big{tag}"] == "train"


def test_the_first_rule_draws_as_it_did():
    drawn = splits_of({f"s{n}": 2 + n % 3 for n in range(12)}, version=1)
    assert {name: part for name, part in drawn.items() if part != "train"} == {
        "s6": "dev",
        "s8": "dev",
        "s0": "test",
        "s4": "test",
        "s9": "test",
    }


class Table:
    """A corpus of beeps, to which a test adds rows."""

    def __init__(self, folder):
        self.folder, self.rows = folder, []
        self.rng = np.random.default_rng(0)
        for n, part in enumerate(["train"] * 4 + ["dev", "test"]):
            self.add(self.write(f"{n}.wav", self.samples()), part)

    def samples(self):
        return (32767 * tones(["LOW", "MID"], self.rng)).astype(np.int16)

    def write(self, name, samples, subtype=None, **options):
        if subtype == "FLOAT":
            samples = samples / 32768
        soundfile.write(self.folder / name, samples, 16000, subtype, **options)
        return name

    def add(self, audio, part, start="", end="", channel="", text="low mid"):
        self.rows.append([f"u{len(self.rows)}", audio, text, part, start, end, channel])

    @property
    def path(self):
        with (path := self.folder / "clips.csv").open("w", newline="") as file:
            header = ["id", "audio", "text", "split", "start", "end", "channel"]
            csv.writer(file).writerows([header, *self.rows])
        return path


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path)


def left_out(check, table):
    """Return the training rows that are dropped as overlaps."""
    kept = {segment.utterance.id for segment in check.splits["train"]}
    dropped = [row[0] for row in table.rows if row[3] == "train" and row[0] not in kept]
    assert len(dropped) == sum("left out of training" in x.message for x in check.findings)
    return dropped


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("copy.flac", {}),
        ("copy.flac", {"subtype": "PCM_24"}),
        ("copy.wav", {"subtype": "FLOAT"}),
        ("copy.aiff", {}),
        ("copy.sph", {"format": "NIST"}),
    ],
)
def test_the_same_samples_are_found_in_any_lossless_format(table, surveyed, name, options):
    samples = table.samples()
    table.add(table.write("original.wav", samples), "test")
    table.add(table.write(name, samples, **options), "train")
    assert left_out(surveyed(table.path), table) == ["u7"]


def test_a_channel_and_a_clip_of_a_longer_recording_are_found(table, surveyed):
    first, second, other = table.samples(), table.samples(), table.samples()
    long = np.column_stack([np.concatenate([other, other]), np.concatenate([first, second])])
    seconds = len(first) / 16000
    table.add(table.write("long.flac", long), "dev", seconds, 2 * seconds, channel=1)
    table.add(table.write("clip.wav", second), "train")
    table.add(table.write("mono.wav", long[:, 1]), "train", seconds + 0.2, 2 * seconds)
    table.add("mono.wav", "train", 0, seconds)
    table.add("long.flac", "train", seconds, 2 * seconds, channel=0)
    assert left_out(surveyed(table.path), table) == ["u7", "u8"]


def test_audio_that_is_only_alike_in_length_and_in_the_middle_is_kept(table, surveyed):
    for part in ("test", "train"):
        samples = np.concatenate([table.samples(), np.zeros(40_000, np.int16)])
        table.add(table.write(f"{part}.wav", samples), part)
    assert left_out(surveyed(table.path), table) == []


def test_a_copy_between_dev_and_test_is_reported(table, surveyed):
    table.add(
        table.write("copy.flac", soundfile.read(table.folder / "5.wav", dtype="int16")[0]), "dev"
    )
    (finding,) = surveyed(table.path).findings
    assert "this dev audio is in test too" in finding.message


def test_a_note_says_when_the_lm_has_read_the_held_out_sentences(table, surveyed):
    assert any("100% of dev and test is sentences" in note for note in surveyed(table.path).notes)
    for row in table.rows[4:]:
        row[2] = "mid low"
    assert not any("sentences" in note for note in surveyed(table.path).notes)


def test_a_folder_of_no_split_is_trained_on_only_if_none_is_named_train(tmp_path):
    def add(folder):
        (tmp_path / folder).mkdir()
        soundfile.write(tmp_path / folder / "a.wav", np.zeros(1600), 16000)
        (tmp_path / folder / "a.txt").write_text("low")
        return read_layout(tmp_path)

    assert [u.id for u in add("holdout").parts["train"]] == ["holdout/a"]
    layout = add("train")
    assert [u.id for u in layout.parts["train"]] == ["train/a"]
    assert [finding.kind for finding in layout.findings] == ["no split"]
