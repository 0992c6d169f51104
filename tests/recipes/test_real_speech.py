"""Accuracy on real speech. The bounds leave room for another processor's rounding."""

import pytest
import rewrite

from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.asr.data.splits import split
from optuna_asr.flow import CorpusOptions, Store
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


@pytest.fixture(scope="module")
def an4(speech, new_cli):
    cli = new_cli()
    data = "--corpus", speech / "an4", "--dev-speakers", speech / "an4_dev_speakers.txt"
    return lambda *args: cli.json(*args, *data)


def pooled(system):
    assert (system["dev"]["words"], system["test"]["words"]) == (1013, 773)
    return 100 * (system["dev"]["errors"] + system["test"]["errors"]) / 1786


def test_triphones_on_an4(an4):
    assert pooled(an4("run", "rm-ml", "--set", "states=220", "--set", "gaussians=2000")) <= 12.3


def test_far_too_large_a_model_degrades_gently(an4):
    assert pooled(an4("run", "rm-ml", "--set", "states=5000", "--set", "gaussians=100000")) <= 20


def test_adaptation_and_discriminative_training_on_an4(an4):
    assert pooled(an4("run", "wsj-dt")) <= 8.2


def test_reverberant_speech_is_harder_far_from_the_microphone(an4, speech):
    dev = an4("run", "reverb", "--rirs", speech / "rirs")["dev"]
    wers = {name: part["wer"] for name, part in dev["conditions"].items()}
    assert dev["words"] == 4 * 1013
    assert wers["meeting-near"] < 17
    assert wers["meeting-near"] + 5 < wers["stairway-far"] < 30


def test_a_tuned_network_on_an4(an4):
    assert pooled(an4("tune", "mgb-ng", "--trials", 2, "--workers", 2)["best"]) <= 9


def test_triphones_with_a_20k_word_trigram(speech, cli):
    result = cli.json("run", "rm-ml", "--corpus", speech / "librispeech-mini", "--set", "beam=13")
    assert (result["dev"]["words"], result["test"]["words"]) == (5285, 10838)
    assert result["test"]["wer"] <= 34.5


@pytest.mark.parametrize("form", rewrite.FORMATS)
def test_an4_in_each_format_gives_the_same_error_counts(form, speech, tmp_path, tmp_path_factory):
    store, an4 = Store(tmp_path_factory.getbasetemp() / "formats"), speech / "an4"

    def errors(root, **options):
        language = {"lexicon": an4 / "etc/an4.dic", "lm": an4 / "etc/an4.lm"}
        corpus = Corpus.open(CorpusOptions(str(root), **language, **options), store)
        plan = System.monophones(corpus).plan()
        return [(score.errors, score.words) for score in map(store.run, (plan.dev, plan.test))]

    parts = split(read_layout(an4).parts, speakers := speech / "an4_dev_speakers.txt", None)
    assert errors(rewrite.FORMATS[form](parts, tmp_path / "an4")) == errors(
        an4, dev_speakers=speakers
    )
