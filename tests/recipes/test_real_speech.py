"""Accuracy on real speech. The bounds leave room for another processor's rounding."""

import pytest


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
