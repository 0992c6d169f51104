"""Accuracy on an hour of LibriSpeech. The bounds leave room for another processor's rounding."""

import pytest


@pytest.fixture(scope="module")
def run(speech, new_cli):
    """Runs share a cache, and with it their features, monophones and graphs."""
    cli = new_cli()
    corpus = speech / "librispeech-mini/one-hour.csv"
    return lambda *args: cli.json("run", *args, "--corpus", corpus, "--set", "beam=13")


def test_triphones_with_a_20k_word_trigram(run):
    result = run("rm-ml")
    assert (result["dev"]["words"], result["test"]["words"]) == (1909, 2672)
    assert result["test"]["wer"] <= 46.5


@pytest.mark.timeout(1200)
def test_sequence_training_lowers_the_wer_of_test(run):
    """Dev chooses the checkpoint, and may choose the start. So only test can show a gain."""
    recipe = "mgb-ng", "--set", "epochs=5"
    frames = run(*recipe, "--set", "optimizer=none")["test"]
    sequences = run(*recipe, "--set", "passes=3")["test"]
    assert sequences["errors"] < 0.95 * frames["errors"]
