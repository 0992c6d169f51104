"""``check``."""

from collections import defaultdict
from typing import Annotated, Any

import typer

from optuna_asr.cli import options as o
from optuna_asr.corpus_options import CorpusOptions

_SHOWN = 10  # findings of each kind, and speakers of each split


def check(
    corpus: o.Corpus = "demo",
    lexicon: o.Lexicon = None,
    lm: o.Lm = None,
    lm_text: o.LmText = None,
    dev_speakers: o.SpeakerList = None,
    test_speakers: o.SpeakerList = None,
    split_version: o.SplitVersion = o.SPLIT_VERSION,
    keep_punctuation: o.KeepPunctuation = False,
    allow_commands: o.AllowCommands = False,
    everything: Annotated[
        bool, typer.Option("--all", help="List every finding and every held-out speaker.")
    ] = False,
    cache: o.Cache = o.CACHE,
    as_json: o.Json = False,
) -> None:
    """Say what is in a corpus and what is wrong with it.

    The exit status is 2 if a study would refuse it.
    """
    options = CorpusOptions(
        corpus=corpus,
        lexicon=lexicon,
        lm=lm,
        lm_text=lm_text,
        dev_speakers=dev_speakers,
        test_speakers=test_speakers,
        split_version=split_version,
        keep_punctuation=keep_punctuation,
        allow_commands=allow_commands,
    )
    with o.exit_on_error():
        from optuna_asr.corpus.check import CorpusCheck
        from optuna_asr.tuner.experiment import open_store

        summary = CorpusCheck.of(options, open_store(cache)).summary()
    if as_json:
        o.print_json(summary)
    else:
        _show(summary, None if everything else _SHOWN)
    if fatal := [finding for finding in summary["findings"] if finding["fatal"]]:
        typer.echo(f"Error: {fatal[0]['message']}", err=True)
        raise typer.Exit(2)


def _show(summary: dict[str, Any], shown: int | None) -> None:
    from optuna_asr.report.terminal import show_table

    typer.echo(f"Corpus {summary['corpus']}: a vocabulary of {summary['vocabulary']} words")
    for note in summary["notes"]:
        typer.echo(f"  {note}")
    for title, path in (("Lexicon", summary["lexicon"]), ("LM", summary["lm"])):
        if path:
            typer.echo(f"{title}: {path}")
    for name, speakers in summary["held_out_speakers"].items():
        typer.echo(f"Speakers of {name}: {_listed(speakers, shown)}")
    counts = ("utterances", "skipped", "speakers", "words")
    rows = []
    for name, x in summary["splits"].items():
        coverage = "unknown" if x["coverage"] is None else f"{x['coverage']:.1%}"
        rows.append([name, f"{x['hours']:.2f}", *(str(x[count]) for count in counts), coverage])
    show_table(["", "hours", *counts, "in vocabulary"], rows)
    if unknown := summary["splits"]["dev"]["unknown_words"]:
        typer.echo(f"\nCommonest words of dev outside the vocabulary: {' '.join(unknown)}")
    kinds = defaultdict(list)
    for finding in summary["findings"]:
        level = "Error" if finding["fatal"] else "Warning"
        kinds[f"{level}, {finding['kind']}"].append(finding["message"])
    for kind, messages in kinds.items():
        more = (
            [f"... --all lists {len(messages) - shown} more"] if shown and messages[shown:] else []
        )
        typer.echo("\n  ".join([f"\n{kind} ({len(messages)}):", *messages[:shown], *more]))
    if not kinds:
        typer.echo("\nNo faults found.")


def _listed(names: list[str], shown: int | None) -> str:
    if shown is None or len(names) <= shown:
        return ", ".join(names)
    return f"{', '.join(names[:shown])} ... --all lists {len(names) - shown} more"
