"""What earlier releases saved must keep opening. Add samples to stored/; change none.

They were made from `write_corpus` or `tiny.corpus`. The study files are in tune/test_study_file.py
and wrapped/test_commands.py.
"""

import contextlib
import functools
import json
import shutil
import socket
import sqlite3
from pathlib import Path

import numpy as np
import pytest
import tiny
from corpora import write_corpus

from optuna_asr import Recognizer
from optuna_asr.asr import device
from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.asr.frontend.features import Span
from optuna_asr.asr.frontend.pipeline import Source
from optuna_asr.asr.recognizer.inputs import open_sound
from optuna_asr.errors import InputError

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(
    ("version", "study", "command"),
    [
        ("2-network", "mgb-ng-beep", "mgb-ng --corpus beep --set units=16"),
        (4, "rm-ml-beep", "rm-ml --corpus beep --set beam=14"),
        (3, "mgb-ng-beep", "mgb-ng --corpus beep --set units=16"),
        (1, "mgb-ng-beep", "mgb-ng --corpus beep --set units=16"),
        (1, "rm-ml-stops", "rm-ml --corpus stops --start states=150"),
        (2, "wsj-dt-beep", "wsj-dt --corpus beep --at-most model_mb=9"),
    ],
)
@pytest.mark.mlflow
def test_a_stored_study_is_reported_and_goes_on(cli, version, study, command):
    dump = (STORED / f"studies-{version}.sql").read_text()
    with contextlib.closing(sqlite3.connect(cli.folder / "optuna.db")) as db:
        db.executescript(dump.replace('"host": "host"', f'"host": "{socket.gethostname()}"'))
    write_corpus(cli.folder / "beep")
    for path in write_corpus(cli.folder / "stops").glob("etc/*"):
        path.write_text(path.read_text().replace("LOW", "LOW."))
    before = cli.trials(study)
    assert cli.json("report", study)["best"]["dev"]["wer"] == min(trial.value for trial in before)

    done = cli("tune", *command.split(), "--trials", 2, "--json")
    result = json.loads(done.stdout)
    assert "The search is guided by" in done.stderr
    trials = cli.trials(study)
    for old, kept in zip(before, trials, strict=False):
        assert (kept.params, kept.value, kept.state) == (old.params, old.value, old.state)
        assert kept.user_attrs == old.user_attrs | {"outdated": True}
    assert (result["outdated"], result["trials"]["complete"]) == (len(before), 2)
    assert result["best"]["trial"] >= len(before)
    assert result["best"]["test"]["words"] == 24
    assert len(cli.runs()[1]) == 1 + len(trials)
    rebuilt = cli.json(*cli.json("report", study)["rebuild"].split()[1:])
    assert rebuilt["acoustic_model"] == result["best"]["acoustic_model"]


@pytest.mark.parametrize(
    "name", ["model-1-gmm", "model-1-network", "model-2-gmm", "model-2-network", "model-3-encoder"]
)
def test_a_stored_model_recognises_and_a_later_one_is_refused(name, tmp_path):
    shutil.unpack_archive(STORED / f"{name}.zip", model := tmp_path / "model")
    test = read_layout(write_corpus(tmp_path / "beep")).parts["test"]
    found = Recognizer.load(model).transcribe_all(
        [u.audio for u in test], [u.speaker for u in test]
    )
    assert [tuple(transcript.text.split()) for transcript in found] == [u.words for u in test]
    index = model / "value.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        Recognizer.load(model)


@pytest.mark.parametrize(
    "name", ["model-1-gmm", "model-1-network", "model-2-gmm", "model-2-network"]
)
def test_a_stored_model_gives_the_search_the_frames_that_its_release_did(
    name, tmp_path, monkeypatch
):
    """The samples hold every 97th frame, with all files taken as one speaker's."""
    monkeypatch.setattr(device, "_has_bfloat16", lambda kind: False)
    shutil.unpack_archive(STORED / f"{name}.zip", tmp_path / "model")
    model = Recognizer.load(tmp_path / "model").model
    paths = sorted(write_corpus(tmp_path / "beep").rglob("*.wav"))
    sources = [
        Source(Span(str(i), speaker=""), functools.partial(open_sound, path, None, tmp_path))
        for i, path in enumerate(paths)
    ]
    features = model.front_end.run(sources, tmp_path, whole=False, on_error=None)
    scorer = model.acoustic_model.scorer("cpu")
    found = np.concatenate([scorer(features[i]).frames for i in range(len(features))])[::97]
    np.testing.assert_allclose(found, np.load(STORED / f"{name}-frames.npy"), atol=0.02, rtol=0.01)


@pytest.mark.parametrize(("name", "text"), [("model-3-whisper", "Mi."), ("model-3-ctc", "MI")])
def test_a_stored_pretrained_model_recognises(name, text, tmp_path):
    shutil.unpack_archive(STORED / f"{name}.zip", tmp_path)
    samples = tiny.tones(["mi"], np.random.default_rng(0))
    assert Recognizer.load(tmp_path).transcribe(samples, rate=tiny.RATE).text == text
