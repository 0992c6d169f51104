import csv
import re
import shutil

import numpy as np
import pytest
import soundfile
from corpora import tones, write_corpus
from scipy.stats import binom, binomtest

from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.report.significance import wer_interval


@pytest.fixture(scope="module")
def beep(new_cli):
    """A folder with the corpus ``beep``, and ``model``, which gets every beep right."""
    cli = new_cli()
    cli.json("run", "rm-ml", "--corpus", write_corpus(cli.folder / "beep"), "--export", "model")
    return cli


def write_table(path, rows, header=("audio", "text", "speaker", "condition")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture
def calls(tmp_path):
    """New speech whose transcripts are wrong in known ways, listed by absolute paths."""
    rng = np.random.default_rng(1)
    rows = []
    for n, (played, text, speaker, condition) in enumerate(
        [
            ("LOW MID HIGH", "Low, mid; high!", "ann", "quiet"),
            ("LOW MID HIGH", "low [noise] lower high", "ann", "street"),
            ("LOW MID", "low mid high", "[red]bo", "street"),
            ("HIGH LOW MID", "high mid", "[red]bo", "Quiet"),
        ]
    ):
        soundfile.write(tmp_path / f"{n}.wav", tones(played.split(), rng), 16000)
        rows.append([tmp_path / f"{n}.wav", text, speaker, condition])
    return write_table(tmp_path / "calls.csv", rows)


def counts(result):
    return [result[name] for name in ("substitutions", "deletions", "insertions", "words")]


def test_a_whole_new_set_is_scored_and_broken_down(beep, calls):
    result = beep.json("evaluate", "model", "--corpus", calls)
    assert (result["wer"], result["errors"], counts(result)) == (300 / 11, 3, [1, 1, 1, 11])
    assert {name: counts(x) for name, x in result["speakers"].items()} == {
        "ann": [1, 0, 0, 6],
        "[red]bo": [0, 1, 1, 5],
    }
    assert {name: x["wer"] for name, x in result["conditions"].items()} == {
        "quiet": 20,
        "street": 100 / 3,
    }
    assert result["utterances"][3]["alignment"] == [["HIGH"] * 2, ["", "LOW"], ["MID"] * 2]
    assert result["interval"][0] < result["wer"] < result["interval"][1]
    assert (result["unknown_words"], result["warnings"]) == (1, [])

    shown = beep("evaluate", "model", "--corpus", calls).stdout
    assert shown.startswith("WER on all of calls, each file alone: 27.27% (3/11), 95% interval")
    assert re.search(r"\[red\]bo +40.00% +5 +0 +1 +1", shown)
    assert "  said:  HIGH *** MID\n  heard: HIGH LOW MID\n              I\n" in shown


def test_transcribe_takes_the_whole_of_such_a_table_too(beep, calls, tmp_path):
    done = beep("transcribe", "model", "--corpus", calls)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 4)
    assert done.stderr.endswith("WER on calls: 27.27% (3/11)\n")
    beep("transcribe", "model", "--corpus", calls, "--output", tmp_path / "out")
    assert (tmp_path / "out/2.txt").read_text() == "LOW MID\n"


def test_missing_audio_counts_as_deleted_and_is_named(beep, calls, tmp_path):
    (tmp_path / "0.wav").unlink()
    soundfile.write(tmp_path / "1.wav", np.full(9000, np.nan), 16000, "FLOAT")
    result = beep.json("evaluate", "model", "--corpus", calls)
    assert counts(result) == [0, 7, 1, 11]
    assert [re.search(r"\d\.wav", line)[0] for line in result["warnings"]] == ["0.wav", "1.wav"]
    (tmp_path / "2.wav").unlink()
    (tmp_path / "3.wav").unlink()
    done = beep("evaluate", "model", "--corpus", calls)
    assert (done.returncode, "Only 1 of the 4 utterances of calls" in done.stderr) == (2, True)


def test_audio_that_the_model_has_met_is_found_under_any_name(beep, calls, tmp_path):
    trained = read_layout(beep.folder / "beep").parts["train"]
    by_speaker = {u.speaker: u for u in trained}
    whole, part, dev = by_speaker["s4"], by_speaker["s5"], by_speaker["s0"]
    soundfile.write(tmp_path / "whole.flac", *soundfile.read(whole.audio, dtype="int16"))
    shutil.copy(part.audio, tmp_path / "part.wav")
    rows = [
        ["whole.flac", " ".join(whole.words), "", ""],
        ["part.wav", part.words[0], 0, 0.4],
        [dev.audio, " ".join(dev.words), "", ""],
        ["2.wav", "low mid high", "", ""],
    ]
    table = write_table(tmp_path / "mixed.csv", rows, ["audio", "text", "start", "end"])
    done = beep("evaluate", "model", "--corpus", table)
    assert (
        "Warning: the model was trained on 2 and tuned on 1 of these 4 utterances, so this WER is "
        "lower than it will be on new speech. On the others it is 33.33% (1/3)." in done.stdout
    )
    assert "was trained on 2" in beep("transcribe", "model", "--corpus", table).stderr


def test_a_recording_may_be_longer_than_a_study_allows(beep, tmp_path):
    rng = np.random.default_rng(0)
    soundfile.write(tmp_path / "a.flac", np.tile(tones(["LOW", "MID", "HIGH"], rng), 600), 16000)
    rows = [["a.flac", "low mid high " * 600]]
    table = write_table(tmp_path / "long.csv", rows, ["audio", "text"])
    result = beep.json("evaluate", "model", "--corpus", table)
    assert (result["words"], result["interval"]) == (1800, None)
    assert result["errors"] < 50


def test_a_set_of_test_rows_alone_needs_no_training_speech(beep, calls, tmp_path):
    rows = [["0.wav", "low mid high", "test"]]
    table = write_table(tmp_path / "only.csv", rows, ["audio", "text", "split"])
    assert beep.json("evaluate", "model", "--corpus", table, "--split", "test")["words"] == 3
    assert (
        "has no dev split" in beep("evaluate", "model", "--corpus", table, "--split", "dev").stderr
    )


def test_evaluate_confirms_what_tune_printed(tuned):
    cli, best = tuned[0], tuned[1]["best"]
    command = "evaluate", best["model"], "--corpus", "demo"
    splits = cli.json(*command)["splits"]
    assert [splits[name]["errors"] for name in ("dev", "test")] == [
        best[name]["errors"] for name in ("dev", "test")
    ]
    test = cli.json(*command, "--split", "test")
    assert (test["wer"], test["seen"]) == (best["test"]["wer"], {"train": 0, "dev": 0})


def test_it_does_so_by_speaker_and_for_each_file_alone(tuned):
    cli, _ = tuned
    system = cli.json("run", "wsj-dt")
    command = "evaluate", system["model"], "--corpus", "demo", "--split", "test"
    assert cli.json(*command)["errors"] == system["test_alone"]["errors"]
    assert cli.json(*command, "--speakers", "corpus")["errors"] == system["test"]["errors"]


def test_the_interval_of_single_words_is_the_binomial_one():
    wanted = binom.interval(0.95, 400, 0.1)
    found = wer_interval([1] * 40 + [0] * 360, [1] * 400)
    assert found == pytest.approx(np.divide(wanted, 4), abs=0.3)


def test_no_error_in_few_words_is_no_proof_of_none():
    wanted = binomtest(0, 12).proportion_ci()
    assert wer_interval([0] * 4, [3] * 4) == pytest.approx((0, 100 * wanted.high))


def test_a_segments_words_are_timed_from_its_own_start(beep, tmp_path):
    audio = np.tile(tones(["LOW", "MID", "HIGH"], np.random.default_rng(0)), 2)
    soundfile.write(tmp_path / "a.wav", audio, 16000)
    rows = [["second", "a.wav", "low mid high", 1.1, 2.2]]
    table = write_table(tmp_path / "a.csv", rows, ["id", "audio", "text", "start", "end"])
    lines = beep("transcribe", "model", "--corpus", table, "--format", "ctm").stdout.splitlines()
    starts = [float(line.split()[2]) for line in lines]
    assert starts == pytest.approx([0.125, 0.45, 0.775], abs=0.07)
