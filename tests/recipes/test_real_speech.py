"""Accuracy on real speech. The bounds leave room for another processor's rounding."""

import functools

import numpy as np
import pytest
import rewrite
import soundfile
from oracles import edit_distance

from optuna_asr import Recognizer
from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.asr.data.splits import split
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.flow import Store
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


def check_as_users_call_it(system, root):
    """One call a file gives the printed errors, and what real calls hold adds at most 2 points."""
    recognizer, test = Recognizer.load(system["model"]), read_layout(root).parts["test"]
    rng = np.random.default_rng(0)

    def errors(transcribe):
        return sum(edit_distance(u.words, transcribe(u.audio).text.split()) for u in test)

    def changed(path, gain=1.0, seconds=0.0, deviation=0.0):
        samples, rate = soundfile.read(path)
        before, after = deviation * rng.standard_normal((2, round(seconds * rate)))
        samples = np.concatenate([before, gain * samples, after])
        return recognizer.transcribe(np.round(32767 * samples).astype(np.int16), rate)

    printed = system["test"]
    assert errors(recognizer.transcribe) == printed["errors"]
    for change in ({"seconds": 1.5}, {"seconds": 1.5, "deviation": 3e-4}, {"gain": 1 / 8}):
        rise = errors(functools.partial(changed, **change)) - printed["errors"]
        assert 100 * rise / printed["words"] <= 2, change


def test_the_default_network_on_an4(an4, speech):
    system = an4("run", "mgb-ng")
    assert pooled(system) <= 9.2
    check_as_users_call_it(system, speech / "an4")


def test_the_network_on_adapted_features(an4):
    system = an4("run", "mgb-ng", "--speakers", "corpus")
    assert pooled(system) <= 7.3
    assert system["test_alone"]["errors"] > system["test"]["errors"]


def test_a_network_of_tightly_trimmed_digits(speech, cli):
    system = cli.json("run", "mgb-ng", "--corpus", speech / "digits/digits.csv")
    assert system["test"]["wer"] <= 15
    check_as_users_call_it(system, speech / "digits/digits.csv")


@pytest.fixture(scope="module")
def part_of_an4(speech, tmp_path_factory):
    """Every fourth speaker of each split, as AN4 lists them, and a file of those who are in dev."""
    an4, root = speech / "an4", tmp_path_factory.mktemp("part") / "an4"
    parts = split(read_layout(an4).parts, speech / "an4_dev_speakers.txt", None)
    kept = {name: sorted({u.speaker for u in part})[::4] for name, part in parts.items()}
    everyone = {speaker for speakers in kept.values() for speaker in speakers}
    (root / "etc").mkdir(parents=True)
    (root / "wav").symlink_to(an4 / "wav")
    for listing in (an4 / "etc").glob("an4_t*"):
        lines = listing.read_text().splitlines(keepends=True)
        theirs = [line for line in lines if line.rsplit("-", 2)[1] in everyone]
        (root / "etc" / listing.name).write_text("".join(theirs))
    dev_speakers = root.with_name("dev.txt")
    dev_speakers.write_text("\n".join(kept["dev"]))
    return root, dev_speakers


@pytest.mark.parametrize("form", rewrite.FORMATS)
def test_an4_in_each_format_gives_the_same_error_counts(
    form, speech, part_of_an4, tmp_path, tmp_path_factory
):
    store, an4 = Store(tmp_path_factory.getbasetemp() / "formats"), speech / "an4"

    def errors(root, **options):
        language = {"lexicon": an4 / "etc/an4.dic", "lm": an4 / "etc/an4.lm"}
        corpus = Corpus.open(CorpusOptions(str(root), **language, **options), store)
        plan = System.monophones(corpus).plan()
        return [(score.errors, score.words) for score in map(store.run, (plan.dev, plan.test))]

    original, dev_speakers = part_of_an4
    parts = split(read_layout(original).parts, dev_speakers, None)
    rewritten = rewrite.FORMATS[form](parts, tmp_path / "an4")
    assert errors(rewritten) == errors(original, dev_speakers=dev_speakers)
