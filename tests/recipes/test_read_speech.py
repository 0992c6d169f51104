"""Accuracy on Mini LibriSpeech. The bounds leave room for another processor's rounding."""

import pytest


@pytest.fixture(scope="module")
def run(speech, new_cli):
    """Runs share a cache, and with it their graphs."""
    cli = new_cli()
    return lambda corpus, *args: cli.json("run", *args, "--corpus", speech / corpus)


def test_triphones_with_a_20k_word_trigram(run):
    result = run("librispeech-mini", "rm-ml", "--set", "beam=13")
    assert (result["dev"]["words"], result["test"]["words"]) == (5285, 10838)
    assert result["test"]["wer"] <= 34.5


@pytest.mark.timeout(1200)
def test_sequence_training_lowers_the_wer_of_test(run):
    """Dev chooses the checkpoint, and may choose the start. So only test can show a gain."""
    recipe = "librispeech-mini/one-hour.csv", "mgb-ng", "--set", "epochs=5", "--set", "beam=13"
    frames = run(*recipe, "--set", "optimizer=none")["test"]
    sequences = run(*recipe, "--set", "passes=3")["test"]
    assert sequences["errors"] < 0.95 * frames["errors"]
