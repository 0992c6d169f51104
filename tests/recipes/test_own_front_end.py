"""A recipe's own front end is exported like the built-in ones."""

import json
import shutil
from pathlib import Path

import pytest
from corpora import write_corpus

from optuna_asr import Recognizer
from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "recipes/own_front_end.py"

# Frames every 20 ms, from an extractor that is not ours, for a network with a stride of 2.
RECIPE = """
from dataclasses import dataclass
from pathlib import Path
import numpy as np
from optuna_asr.asr.nnet.network import Architecture
from optuna_asr.asr.nnet.train_frame import FrameTraining
from optuna_asr.asr.nnet.train_sequence import SequenceTraining
from optuna_asr.flow import stage, workdir
from optuna_asr.recipes.front_end import CorpusFeatures, FrontEnd
from optuna_asr.recipes.networks import NetworkSystem
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System

@dataclass(frozen=True)
class Spectrum:
    rate: int = 8000
    frame_shift: float = 0.02

    def extract(self, samples):
        windows = samples[: len(samples) // 160 * 160].reshape(-1, 160)
        return np.log(0.1 + np.abs(np.fft.rfft(windows)))

@dataclass(frozen=True)
class FromFile:
    path: Path

    def apply(self, features, folder):
        return features

@stage
def from_file() -> FromFile:
    return FromFile(workdir() / "weights.bin")

def spectra(corpus: Corpus, extra: str = "none"):
    features = CorpusFeatures.of(corpus.with_speakers("file"), FrontEnd(Spectrum()))
    if extra == "file":
        features = features.then(from_file())
    network = NetworkSystem.cross_entropy(
        System.monophones(corpus),
        features,
        Architecture("tdnn", units=32, layers=1, stride=2),
        FrameTraining(epochs=60, peak_lr=0.01),
        states=12,
    )
    return network.sequence_trained(SequenceTraining(passes=1, updates=4)).plan()
"""


def test_the_example_is_exported_and_gives_the_printed_wer(cli):
    system = cli.json("run", f"{EXAMPLE}:whitened", "--export", "model")
    assert system["test"]["wer"] < 20
    shutil.rmtree(cli.folder / ".optuna-asr")
    command = "evaluate", "model", "--corpus", "demo", "--split", "test"
    assert "Whitening, and no code is run from a model" in cli(*command).stderr
    assert cli.json(*command, "--code", EXAMPLE)["errors"] == system["test_alone"]["errors"]


def test_frame_shift_and_stride_are_data(cli):
    (cli.folder / "mine.py").write_text(RECIPE)
    test = read_layout(write_corpus(cli.folder / "beep")).parts["test"]
    command = "run", "mine.py:spectra", "--corpus", "beep", "--export", "model"
    assert cli.json(*command)["test"]["errors"] == 0
    recognizer = Recognizer.load(cli.folder / "model", code=cli.folder / "mine.py")
    assert recognizer.model.phones == ["<eps>", "SIL", "SPN", "H", "L", "M"]
    for utterance in test:
        words = recognizer.transcribe(utterance.audio).words
        assert tuple(word.text for word in words) == utterance.words
        assert [word.start for word in words] == pytest.approx([0.125, 0.45, 0.775], abs=0.07)

    def load_with(name, old, new):
        (cli.folder / name).write_text(RECIPE.replace(old, new))
        return Recognizer.load(cli.folder / "model", code=cli.folder / name)

    tidied = load_with(
        "tidied.py", "np.abs(np.fft.rfft(windows))", "abs(np.fft.fft(windows)[:, :81])"
    )
    assert tidied.transcribe(test[0].audio) == recognizer.transcribe(test[0].audio)
    with pytest.raises(InputError, match="no longer computes the features"):
        load_with("edited.py", "0.1 + ", "0.2 + ")
    with pytest.raises(InputError, match=r"renamed\.py: Spectrum has no field 'rate'"):
        load_with("renamed.py", "rate: int", "hertz: int")

    index = cli.folder / "model/value.json"
    index.write_text(json.dumps(json.loads(index.read_text())).replace(":Spectrum", ":Path"))
    with pytest.raises(InputError, match="defines no dataclass Path"):
        Recognizer.load(cli.folder / "model", code=cli.folder / "mine.py")

    done = cli(*command, "--set", "extra=file")
    assert (done.returncode, "weights.bin. Keep that file's data in arrays" in done.stderr) == (
        2,
        True,
    )


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("float = 0.02", "float = 20", "at a frame_shift of 20 s"),
        ("rfft(windows)))", "rfft(windows))).T", r"Spectrum.extract gave shape (81, "),
        ("    rate: int = 8000\n", "", "was given Spectrum, which lacks rate"),
        ("FrontEnd(Spectrum())", "FrontEnd(Spectrum)", "the class Spectrum, not an instance"),
        ("        return features\n", "        return features.frames\n", "must return Features"),
        ("updates=4)).plan()", "updates=4))", "must return a Plan"),
    ],
)
def test_a_mistake_in_a_front_end_gets_one_message(cli, right, wrong, message):
    assert right in RECIPE
    (cli.folder / "mine.py").write_text(RECIPE.replace(right, wrong))
    write_corpus(cli.folder / "beep")
    done = cli("run", "mine.py:spectra", "--corpus", "beep", "--set", "extra=file")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert message in done.stderr
