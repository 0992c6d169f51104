"""`pretrained` from end to end, with tiny models on a corpus of tones."""

import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import tiny
import transformers
from corpora import write_corpus
from kaldialign import edit_distance

from optuna_asr import Recognizer
from optuna_asr.asr.pretrained import checkpoint
from optuna_asr.asr.pretrained.checkpoint import Checkpoint
from optuna_asr.asr.pretrained.extractor import EncoderOutputs
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.recipes import pretrained
from optuna_asr.recipes.stages import pretrained_corpus
from optuna_asr.tuner.experiment import open_store

LEARNS = ("--set", "learning_rate=0.005", "--set", "copies=1", "--set", "masking=0")


def as_sentence(words):
    return " ".join(words).capitalize() + "."


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    tiny.whisper(folder / "whisper")
    tiny.corpus(folder / "tones", as_sentence)
    return folder


@pytest.fixture(scope="module")
def study(new_cli, inputs):
    cli = new_cli()
    cli.corpus = ("--corpus", inputs / "tones/tones.csv")
    cli.result = cli.json(
        *("tune", "pretrained", "--model", inputs / "whisper", *cli.corpus, *LEARNS),
        *("--set", "epochs=15", "--set", "adapter_rank=0", "--trials", 1, "--language", "en"),
    )
    cli.model = cli.folder / "models/pretrained-tones"
    return cli


def test_fine_tuning_beats_the_baseline_and_is_exported(study):
    result = study.result
    assert result["baseline"]["test"]["wer"] > 80
    assert result["final"] == result["best"]
    assert result["final"]["dev"]["wer"] < 20
    assert result["final"]["model"] == str(study.model)


def test_evaluate_gives_the_printed_errors(study, inputs):
    tuned = study.json("evaluate", study.model, *study.corpus, "--split", "dev")
    assert tuned["errors"] == study.result["final"]["dev"]["errors"]
    assert tuned["seen"] == {"train": 0, "dev": 8}
    as_it_comes = study.json(
        "evaluate", inputs / "whisper", *study.corpus, "--split", "test", "--language", "en"
    )
    assert as_it_comes["errors"] == study.result["baseline"]["test"]["errors"]
    assert "normaliser" in as_it_comes["notes"][0]


def test_a_moved_model_writes_as_the_corpus_does_with_times(study, tmp_path):
    recognizer = Recognizer.load(shutil.copytree(study.model, tmp_path / "moved"))
    rng = np.random.default_rng(1)
    pause = 1e-3 * rng.standard_normal(20 * tiny.RATE).astype(np.float32)
    long = np.concatenate([tiny.tones(["mi"], rng), pause, tiny.tones(["do"], rng), pause])
    soundfile.write(tmp_path / "long.wav", long, tiny.RATE)
    paths = [tmp_path / "long.wav", tmp_path / "absent.wav", tmp_path / "long.wav"]
    first, error, again = recognizer.transcribe_all(paths, return_errors=True)
    assert first == again
    assert first.text == "Mi. Do."
    assert isinstance(error, InputError)
    for word, (start, end) in zip(first.words, [(0.12, 0.37), (20.61, 20.86)], strict=True):
        assert start - 0.35 <= word.start <= word.end <= end + 0.35
    for nothing in (pause, np.zeros(100), np.zeros(0)):
        assert recognizer.transcribe(nothing, rate=tiny.RATE).text == ""


def test_the_card_has_the_wer_that_transformers_gives(study, inputs):
    folder = study.model / "huggingface"
    pipeline = transformers.pipeline("automatic-speech-recognition", str(folder))
    rules = Recognizer.load(study.model).model.text_rules
    rows = [line.split(",") for line in (inputs / "tones/tones.csv").read_text().splitlines()]
    errors = 0
    for audio, text, _, split in rows:
        if split == "test":
            written = pipeline(soundfile.read(inputs / "tones" / audio)[0])["text"]
            errors += edit_distance(rules.words_of(text), rules.words_of(written))["total"]
    card = (folder / "README.md").read_text()
    (row,) = (line for line in card.splitlines() if "test, by transformers" in line)
    assert len({path.stat().st_mode for path in folder.iterdir()}) == 1
    assert row.split(" | ")[2] == str(errors)
    assert Checkpoint.find(str(inputs / "whisper")).revision in card


def test_the_report_and_mlflow_have_the_baseline(study, inputs):
    import mlflow

    report = study.json("report")
    assert report["baseline"] == study.result["baseline"]
    gain = report["baseline"]["test"]["wer"] - report["best"]["test"]["wer"]
    assert report["change_from_baseline"]["points"] == pytest.approx(-gain)
    assert "After fine-tuning, test WER is" in study("report").stdout
    _, runs = study.runs()
    metrics = runs["pretrained-tones"].data.metrics
    assert metrics["baseline_test_wer"] == study.result["baseline"]["test"]["wer"]
    path = str(inputs / "tones/dev0.wav")
    expected = Recognizer.load(study.model).transcribe(path).text
    assert mlflow.pyfunc.load_model(str(study.model)).predict([path]) == [expected]


def test_a_model_that_training_makes_worse_is_exported_as_it_came(study, cli):
    result = cli.json(
        *(
            "tune",
            "pretrained",
            "--model",
            study.model / "huggingface",
            *study.corpus,
            "--trials",
            1,
        ),
        *("--set", "learning_rate=0.3", "--set", "epochs=1", "--set", "adapter_rank=0"),
        *("--language", "en"),
    )
    assert result["best"]["dev"]["wer"] > result["baseline"]["dev"]["wer"]
    assert result["final"] == result["baseline"]
    assert result["best"]["model"] is None
    weights = "models/pretrained-tones/huggingface/model.safetensors"
    assert (cli.folder / weights).read_bytes() == (study.folder / weights).read_bytes()
    assert result["final"]["model"] == str(cli.folder / "models/pretrained-tones")


def test_ctc_without_a_head_learns_through_adapters_and_sequence_training(cli):
    model = tiny.ctc(cli.folder / "hubert", "Hubert", head=False, feat_extract_norm="layer")
    corpus = tiny.corpus(cli.folder / "tones", lambda words: " ".join(words).upper())
    result = cli.json(
        *("run", "pretrained", "--model", model, "--corpus", corpus, "--export", "out"),
        *("--set", "learning_rate=0.001", "--set", "copies=1", "--set", "epochs=40"),
        *("--set", "masking=0", "--set", "passes=0.5"),
        *("--set", "adapter_rank=8", "--set", "optimizer=ng"),
    )
    assert "baseline" not in result
    assert result["dev"]["wer"] < 20
    assert "sequence_train" in [stage["name"] for stage in result["stages"]]
    samples = tiny.tones(["fa"], np.random.default_rng(1))
    words = Recognizer.load(cli.folder / "out").transcribe(samples, rate=tiny.RATE).words
    assert [word.text for word in words] == ["FA"]
    assert 0 <= words[0].start < words[0].end <= 0.5
    with pytest.raises(InputError, match="no output layer"):
        Recognizer.load(model)


def test_other_recipes_refuse_a_model(cli):
    done = cli("run", "rm-ml", "--model", "openai/whisper-tiny")
    assert done.returncode == 2
    assert "--model has no effect on this recipe" in done.stderr


def test_only_safetensors_of_known_kinds_are_loaded(inputs, tmp_path):
    folder = shutil.copytree(inputs / "whisper", tmp_path / "model")
    weights = folder / "model.safetensors"
    before = Checkpoint.find(str(folder))
    weights.write_bytes(weights.read_bytes()[:1000])
    assert Checkpoint.find(str(folder)).key != before.key
    with pytest.raises(InputError, match="Cannot load the model"):
        Recognizer.load(folder)
    weights.rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        Checkpoint.find(str(folder))
    (folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(InputError, match="is a bert model"):
        Checkpoint.find(str(folder))


def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    assert checkpoint.is_hub_name("openai/whisper-base@main")
    assert not any(
        map(checkpoint.is_hub_name, ["models/x", "mine/x", "./a/b", "/a/b", "a/b/c", "a"])
    )


def test_with_no_network_the_message_says_how_to_pass_a_folder(cli):
    done = cli(
        "transcribe",
        "openai/whisper-base",
        "a.wav",
        HF_HUB_OFFLINE="1",
        HF_HUB_CACHE=str(cli.folder),
    )
    assert done.returncode == 2
    assert "--local-dir FOLDER" in done.stderr


def test_the_missing_extra_is_named(inputs, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(InputError, match=r"optuna-asr\[pretrained\]"):
        pretrained_corpus.PretrainedCorpus.open(CorpusOptions(), open_store(tmp_path))


def test_a_corpus_too_large_for_the_disk_is_refused_at_the_start(inputs, tmp_path, monkeypatch):
    store = open_store(tmp_path)
    model = Checkpoint.find(str(inputs / "whisper"))
    usage = shutil.disk_usage(tmp_path)._replace(free=10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert pretrained_corpus._copies(np.full(360, 9.0), model, store) == 4
    with pytest.raises(InputError, match=r"takes 1\.2 GB"):  # 100 h of 50 x 32 x 2 bytes a second
        pretrained_corpus._copies(np.full(36_000, 9.0), model, store)


def test_an_encoder_is_a_front_end_that_is_exported_with_its_hybrid(cli):
    model = tiny.whisper(cli.folder / "whisper")
    corpus = ("--corpus", write_corpus(cli.folder / "beep"))
    result = cli.json(
        "run", "mgb-ng", "--model", model, *corpus, "--set", "units=32", "--export", "out"
    )
    assert result["params"]["network"] == "tdnn"
    assert result["dev"]["wer"] < 20
    shutil.rmtree(model)
    assert (
        cli.json("evaluate", "out", *corpus, "--split", "dev")["errors"] == result["dev"]["errors"]
    )


@pytest.mark.parametrize("family", [tiny.whisper, tiny.ctc])
def test_an_encoder_gives_a_frame_for_each_20_ms_of_any_length(family, tmp_path):
    extractor = EncoderOutputs(Checkpoint.find(str(family(tmp_path))))
    for seconds, frames in ((0.025, 2), (1, 50), (30, 1500), (61.01, 3051)):
        samples = np.random.default_rng(0).uniform(-0.1, 0.1, round(seconds * tiny.RATE))
        assert extractor.extract(samples.astype(np.float32)).shape == (frames, 32)


@pytest.mark.parametrize(
    ("family", "layers", "hours", "speed", "start"),
    [
        ("whisper", 6, 1.2, 1, 6),
        ("whisper", 6, 1.2, 1 / 4, 2),
        ("whisper", 6, 100, 1, 0),
        ("whisper", 32, 10, 100, 32),
        ("ctc", 12, 1.2, 1, 12),
        ("ctc", 12, 100, 1, 4),
    ],
)
def test_the_start_trains_as_many_layers_as_the_device_affords(family, layers, hours, speed, start):
    model = SimpleNamespace(family=family, layers=layers, width=512, transcribes=True)
    corpus = SimpleNamespace(checkpoint=model, train=SimpleNamespace(hours=hours), speed=speed)
    chosen, search = pretrained._encoder_layers(corpus)
    assert (chosen, search.high) == (start, layers)
