"""``evaluate``."""

from typing import Annotated, Literal

import typer
from typer import Option

from optuna_asr.cli import options as o
from optuna_asr.cli.recognition import load_recognizer, open_evaluation_set
from optuna_asr.corpus_options import CorpusOptions


def evaluate(
    model: o.Model,
    corpus: Annotated[
        str, Option(metavar="NAME|PATH", help="Audio with its transcripts, in any layout.")
    ],
    split: Annotated[
        o.Split | None, Option(help="Score only this split, as tune has it. [default: everything]")
    ] = None,
    speakers: Annotated[
        Literal["file", "corpus"],
        Option(help="Take each file alone, or pool the files of each of the corpus's speakers."),
    ] = "file",
    dev_speakers: o.SpeakerList = None,
    test_speakers: o.SpeakerList = None,
    split_version: o.SplitVersion = o.SPLIT_VERSION,
    keep_punctuation: o.KeepPunctuation = False,
    allow_commands: o.AllowCommands = False,
    everything: Annotated[
        bool, Option("--all", help="Show every speaker, and every utterance with an error.")
    ] = False,
    code: o.Code = None,
    language: o.Language = None,
    device: o.Device = "cpu",
    cache: o.Cache = o.CACHE,
    as_json: o.Json = False,
) -> None:
    """Score an exported model on transcribed speech, and show its errors."""
    options = CorpusOptions(
        corpus=corpus,
        dev_speakers=dev_speakers,
        test_speakers=test_speakers,
        split_version=split_version,
        keep_punctuation=keep_punctuation,
        allow_commands=allow_commands,
    )
    with o.exit_on_error():
        recognizer = load_recognizer(model, device, code, language)
        from optuna_asr.report.evaluation import Evaluation
        from optuna_asr.report.evaluation_text import show_evaluation
        from optuna_asr.terminal import Terminal
        from optuna_asr.tuner.experiment import open_store

        store = open_store(cache)
        speech = open_evaluation_set(recognizer, options, split, store)
        by_speaker = speakers == "corpus"
        results = recognizer.transcribe_segments(speech.segments, by_speaker)
        transcripts = list(Terminal().counted(results, "Transcribing", len(speech.segments)))
        evaluation = Evaluation.of(speech, transcripts, recognizer.model, split, by_speaker)
    if as_json:
        for warning in evaluation.warnings:
            typer.echo(warning, err=True)
        o.print_json(evaluation.as_json())
    else:
        show_evaluation(evaluation, everything)
