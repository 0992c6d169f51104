import array
import io
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from oracles import edit_distance
from scipy.signal import resample_poly

from optuna_asr import Recognizer
from optuna_asr.asr.data.layouts import DEMO, read_layout
from optuna_asr.asr.recognizer import Transcript, Word
from optuna_asr.errors import InputError

DEV = read_layout(DEMO).parts["dev"]
TEST = read_layout(DEMO).parts["test"]
VOICE = [u for u in DEV if u.speaker == DEV[0].speaker]
SAID = [word for u in VOICE for word in u.words]


@pytest.fixture(scope="module")
def model(tuned, tmp_path_factory):
    """A copy elsewhere: it must need nothing from the cache."""
    return shutil.copytree(tuned[1]["best"]["model"], tmp_path_factory.mktemp("moved") / "model")


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer.load(model)


def clip(utterance):
    """Return the samples and the rate of one of the demo's utterances."""
    rate = soundfile.info(utterance.audio).samplerate
    first, count = round(utterance.start * rate), round(utterance.duration * rate)
    return soundfile.read(utterance.audio, count, first, dtype="float32")


@pytest.mark.parametrize("recipe", ["mgb-ng", "rm-ml", "wsj-dt"])
def test_the_export_gives_the_printed_wer(tuned, recipe):
    cli, system = tuned[0], tuned[1]["best"]
    system = system if recipe == "mgb-ng" else cli.json("run", recipe, "--export", recipe)
    folder = Path(system["model"])
    assert folder == cli.folder / (recipe if recipe != "mgb-ng" else "models/mgb-ng-demo")
    assert {path.suffix for path in folder.iterdir()} == {".npy", ".json", ".txt", ""}
    assert str(cli.folder) not in (folder / "value.json").read_text()

    exported = Recognizer.load(folder)
    errors = sum(edit_distance(u.words, exported.transcribe(*clip(u)).text.split()) for u in TEST)
    assert errors == system.get("test_alone", system["test"])["errors"]

    done = cli("transcribe", folder, "--corpus", "demo", "--split", "dev")
    heard = dict(line.split("\t") for line in done.stdout.splitlines())
    assert sum(edit_distance(u.words, heard[u.id].split()) for u in DEV) == system["dev"]["errors"]
    assert f"({system['dev']['errors']}/{system['dev']['words']})" in done.stderr


def test_words_depend_on_other_files_only_if_they_are_said_to_share_a_speaker(tuned, cli):
    adapting = tuned[0].json("run", "wsj-dt")["model"]
    (cli.folder / "in").mkdir()
    paths = [f"in/{n:02}.wav" for n in range(len(VOICE))]
    for path, u in zip(paths, VOICE, strict=True):
        soundfile.write(cli.folder / path, *clip(u))
    recognizer = Recognizer.load(adapting)
    whole_paths = [cli.folder / path for path in paths]

    def ctm(transcripts):
        return "".join(x.ctm(Path(path).stem) for path, x in zip(paths, transcripts, strict=True))

    alone = ctm(map(recognizer.transcribe, whole_paths))
    together = ctm(recognizer.transcribe_all(whole_paths, ["one"] * len(paths)))
    assert alone != together
    assert ctm(recognizer.transcribe_all(whole_paths)) == alone
    assert ctm(recognizer.transcribe(whole_paths)) == alone
    command = "transcribe", adapting, "in", "--format", "ctm"
    assert cli(*command).stdout == alone
    assert cli(*command, "--speakers", "folder").stdout == together


def test_quiet_noise_zeros_and_gain_hardly_change_the_wer(recognizer):
    rng = np.random.default_rng(0)

    def wer(change):
        heard = (recognizer.transcribe(change(x), rate) for x, rate in map(clip, DEV))
        errors = sum(
            edit_distance(u.words, x.text.split()) for u, x in zip(DEV, heard, strict=True)
        )
        return 100 * errors / sum(len(u.words) for u in DEV)

    def padded(deviation):
        return lambda x: np.concatenate([deviation * rng.standard_normal(24000), x] * 2)[: -len(x)]

    plain = wer(lambda x: x)
    assert max(map(wer, [padded(0), padded(1e-4), padded(3e-3), lambda x: x / 8])) <= plain + 2


def test_every_usual_form_of_audio_gives_the_same_words(recognizer, tmp_path):
    floats, rate = clip(DEV[0])
    samples = (20000 * floats / np.abs(floats).max()).astype(np.int16)
    soundfile.write(path := tmp_path / "a.wav", samples, rate)
    wanted = recognizer.transcribe(path)
    assert wanted.words
    stereo = np.column_stack([samples, 0 * samples])
    arrays = [
        *(samples.astype(kind) for kind in ("i2", ">i2", "i4", "i8", "f4", "f8")),
        samples.astype("i4") << 16,
        samples.astype("i4") << 8,
        (samples.astype("i4") + 32768).astype("u2"),
        samples / 32768,
        samples.tolist(),
        tuple(samples / 32768),
        array.array("h", samples),
        stereo,
        stereo.T,
        stereo.tolist(),
        torch.tensor(samples),
        torch.tensor(samples / 32768, requires_grad=True)[None],
    ]
    assert [recognizer.transcribe(x, rate) for x in arrays] == [wanted] * len(arrays)
    assert recognizer.transcribe([samples, torch.tensor(samples)], rate) == [wanted] * 2
    assert recognizer.transcribe([]) == []
    coarse = [(samples / 32768).astype("f2"), torch.tensor(samples / 32768).bfloat16()]
    coarse += [np.round(samples / 160).astype("i1"), np.round(samples / 160 + 128).astype("u1")]
    assert [recognizer.transcribe(x, float(rate)).text for x in coarse] == [wanted.text] * 4

    just_written = io.BytesIO()
    soundfile.write(just_written, samples, rate, format="FLAC")
    with path.open("rb") as file, subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe:
        files = [str(path), file, pipe.stdout, just_written, path.read_bytes()]
        assert recognizer.transcribe(files) == [wanted] * len(files)


@pytest.mark.parametrize(
    ("audio", "rate", "message"),
    [
        (np.zeros(9), None, "need their rate"),
        (np.zeros(9), 16, "from 1000 to 768000 Hz, not 16"),
        (np.zeros((2, 2, 9)), 8000, r"float64 of shape \(2, 2, 9\)"),
        (np.zeros((80, 300)), 8000, r"shape \(80, 300\)"),
        (np.zeros(9, complex), 8000, "complex"),
        ((np.zeros(9), 8000), None, "but got tuple"),
        (None, 8000, "but got NoneType"),
        ([0.0, np.nan], 8000, "damaged"),
        (io.StringIO("text"), None, "binary mode"),
        (b"no audio", None, "Cannot read the audio in memory: Format not recognised"),
    ],
)
def test_other_input_gets_a_message(recognizer, audio, rate, message):
    with pytest.raises(InputError, match=message):
        recognizer.transcribe(audio, rate)


def test_threads_can_share_a_recognizer(recognizer):
    clips = [clip(u) for u in DEV[:40]]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda audio: recognizer.transcribe(*audio), clips))
    assert found == [recognizer.transcribe(*audio) for audio in clips]


@pytest.mark.parametrize("speakers", ["file", "one"])
def test_a_batch_is_finished_in_spite_of_bad_files(model, cli, speakers):
    (calls := cli.folder / "calls").mkdir()
    for name in ("b.flac", "y.wav"):
        soundfile.write(calls / name, *clip(DEV[0]))
    soundfile.write(calls / "nan.wav", np.full(9000, np.nan), 8000, "FLOAT")
    for name in ("a.wav", "phone.m4a", "notes.txt"):
        (calls / name).write_text("no audio")
    done = cli("transcribe", model, "calls", "gone.wav", "--speakers", speakers)
    assert re.fullmatch(r"calls/b.flac\t([A-Z ]+)\ncalls/y.wav\t\1\n", done.stdout)
    skipped = re.findall(r"^Skipped: Cannot read (\S+):", done.stderr, re.M)
    assert skipped == ["calls/a.wav", "calls/nan.wav", "calls/phone.m4a", "gone.wav"]
    assert done.stderr.endswith("Error: 4 of 6 recordings could not be transcribed.\n")
    assert done.returncode == 2


def test_python_can_finish_a_batch_too(recognizer):
    paths = ["gone.wav", VOICE[0].audio]
    error, transcript = recognizer.transcribe_all(paths, return_errors=True)
    assert "gone.wav: no such audio" in str(error) and transcript.words
    with pytest.raises(InputError, match="no such audio"):
        list(recognizer.transcribe_all(paths))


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
    assert errors < 0.15 * 5 * len(SAID)


def test_files_arrays_and_mlflow_agree(model, tuned, monkeypatch):
    import mlflow

    recognizer, path = Recognizer.load(model), VOICE[0].audio
    text = recognizer.transcribe(path).text
    assert edit_distance(SAID, text.split()) < 0.15 * len(SAID)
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
    assert edit_distance(SAID, [word.text for word in words]) < 0.15 * len(SAID)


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
    np.save(copy / "value.language.graph.cost.npy", np.array([Trap()]), allow_pickle=True)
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
