import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from oracles import edit_distance
from scipy.signal import resample_poly

from optuna_asr import Recognizer
from optuna_asr.asr.data.layouts import DEMO, read_layout
from optuna_asr.asr.recognizer import Transcript, Word
from optuna_asr.errors import InputError

DEV = read_layout(DEMO).parts["dev"]
VOICE = [u for u in DEV if u.speaker == DEV[0].speaker]
SAID = [word for u in VOICE for word in u.words]


@pytest.fixture(scope="module")
def model(tuned, tmp_path_factory):
    """A copy elsewhere: it must need nothing from the cache."""
    return shutil.copytree(tuned[1]["best"]["model"], tmp_path_factory.mktemp("moved") / "model")


@pytest.mark.parametrize("recipe", ["mgb-ng", "rm-ml", "wsj-dt"])
def test_dev_through_the_export_gives_the_studys_wer(tuned, recipe):
    cli, system = tuned[0], tuned[1]["best"]
    system = system if recipe == "mgb-ng" else cli.json("run", recipe, "--export", recipe)
    folder = Path(system["model"])
    assert folder == cli.folder / (recipe if recipe != "mgb-ng" else "models/mgb-ng-demo")
    assert {path.suffix for path in folder.iterdir()} == {".npy", ".json", ".txt", ""}
    assert str(cli.folder) not in (folder / "value.json").read_text()
    done = cli("transcribe", folder, "--corpus", "demo")
    heard = dict(line.split("\t") for line in done.stdout.splitlines())
    assert sum(edit_distance(u.words, heard[u.id].split()) for u in DEV) == system["dev"]["errors"]
    assert f"({system['dev']['errors']}/{system['dev']['words']})" in done.stderr


def test_a_long_recording_at_another_rate_gets_its_words_at_the_right_times(model, cli):
    samples, rate = soundfile.read(VOICE[0].audio)
    period = len(samples) / rate
    stereo = np.column_stack([np.tile(resample_poly(samples, 44100, rate), 5)] * 2)
    soundfile.write(cli.folder / "long talk.flac", stereo / 2, 44100)
    assert 5 * period > 90
    lines = [
        x.split()
        for x in cli("transcribe", model, "long talk.flac", "--format", "ctm").stdout.splitlines()
    ]
    assert {x[0] for x in lines} == {"long_talk"}
    errors = 0
    for start, u in ((n * period + u.start, u) for n in range(5) for u in VOICE):
        inside = [
            x[4]
            for x in lines
            if start <= float(x[2]) and float(x[2]) + float(x[3]) <= start + u.duration + 0.1
        ]
        errors += edit_distance(u.words, inside)
    assert errors < 0.3 * 5 * len(SAID)


def test_files_arrays_and_mlflow_agree(model, tuned, monkeypatch):
    import mlflow

    recognizer, path = Recognizer.load(model), VOICE[0].audio
    text = recognizer.transcribe(path).text
    assert edit_distance(SAID, text.split()) < 0.3 * len(SAID)
    assert recognizer.transcribe(*soundfile.read(path, dtype="float32")).text == text
    assert recognizer.transcribe(np.zeros(0, np.int16), 8000).words == ()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tuned[0].folder}/mlflow.db")
    uri = tuned[0].runs()[1]["mgb-ng-demo"].data.tags["model_uri"]
    assert mlflow.pyfunc.load_model(uri).predict([path]) == [text]


@pytest.mark.parametrize("noise", [0, 0.001])
def test_silence_gives_no_words_and_harms_none(model, noise):
    recognizer, (speech, rate) = Recognizer.load(model), soundfile.read(VOICE[0].audio)
    silence = noise * np.random.default_rng(0).standard_normal(100 * rate)
    assert recognizer.transcribe(silence, rate).words == ()
    words = recognizer.transcribe(np.concatenate([silence, speech, silence]), rate).words
    assert 99.5 < words[0].start < words[-1].end < 100.5 + len(speech) / rate
    assert edit_distance(SAID, [word.text for word in words]) < 0.3 * len(SAID)


def test_one_line_a_file_and_nothing_is_overwritten(model, cli):
    for name, u in (("in/a/x.opus", DEV[0]), ("in/b/x.opus", DEV[-1])):
        (cli.folder / name).parent.mkdir(parents=True)
        shutil.copy(u.audio, cli.folder / name)
    assert re.fullmatch(
        r"in/a/x.opus\t[A-Z ]+\nin/b/x.opus\t[A-Z ]+\n", cli("transcribe", model, "in").stdout
    )
    args = "transcribe", model, "in", "--format", "srt", "--output", "out"
    assert cli(*args).returncode == 0
    assert (cli.folder / "out/b/x.srt").read_text().startswith("1\n00:00:00,")
    assert "out/a/x.srt exists" in cli(*args).stderr
    done = cli("transcribe", model, "in/a/x.opus", "gone.wav")
    assert (done.returncode, done.stdout, done.stderr) == (
        2,
        "",
        "Error: Cannot read gone.wav: no such audio file.\n",
    )


def test_subtitles_break_at_pauses():
    words = Word("A", 0.5, 1), Word("B", 1, 1.25), Word("C", 3661.5, 3662)
    assert (
        Transcript(words).srt()
        == "1\n00:00:00,500 --> 00:00:01,250\nA B\n\n2\n01:01:01,500 --> 01:01:02,000\nC\n\n"
    )


def test_a_pickle_in_a_model_is_never_loaded(model, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    copy = shutil.copytree(model, tmp_path / "copy")
    np.save(copy / "value.graph.cost.npy", np.array([Trap()]), allow_pickle=True)
    with pytest.raises(InputError, match="is damaged"):
        Recognizer.load(copy)
    assert not (tmp_path / "ran").exists()


def test_the_command_in_the_report_rebuilds_the_winner(tuned):
    cli, result = tuned
    report = cli.json("report", "mgb-ng-demo")
    assert {key: report[key] for key in result} == result
    rebuilt = cli.json(*report["rebuild"].split()[1:], "--export", "models/mgb-ng-demo")
    assert (rebuilt["dev"], rebuilt["test"]) == (result["best"]["dev"], result["best"]["test"])
    assert [path.name for path in (cli.folder / "models").glob("[!.]*")] == ["mgb-ng-demo"]


@pytest.mark.parametrize("recipe", ["mgb-ng", "wsj-dt"])
def test_the_file_that_init_writes_is_the_default_study(tuned, recipe):
    cli, _ = tuned
    assert cli("init", recipe, "--output", f"studies/{recipe}.toml").returncode == 0
    plain, filed = cli.json("run", recipe), cli.json("run", f"studies/{recipe}.toml")
    assert filed["params"] == plain["params"]
    assert all(stage["cached"] for stage in filed["stages"])
    assert all(name in cli("recipes", recipe).stdout for name in ["beam", "states"])
