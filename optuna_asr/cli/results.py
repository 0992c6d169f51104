"""``report`` and ``transcribe``."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from optuna_asr.cli import options as o
from optuna_asr.cli.corpus import surveyed
from optuna_asr.errors import InputError


def report(
    study: Annotated[
        str | None, Argument(metavar="[STUDY]", help="Its name. [default: the latest to run]")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="The page to write. [default: STUDY.html]")
    ] = None,
    storage: o.Storage = o.STORAGE,
    as_json: o.Json = False,
) -> None:
    """Say what a study found and what it cost, here and on one HTML page."""
    with o.one_message():
        from optuna_asr.report import page, terminal
        from optuna_asr.report.findings import Findings, load_study

        findings = Findings.of(load_study(storage, study))
        path = page.write(findings, html)
    if as_json:
        o.print_json(findings.as_json() | {"html": str(path)})
    else:
        terminal.show_report(findings)
        typer.echo(f"\nPage: {path}")


def transcribe(
    model: Annotated[Path, Argument(metavar="MODEL", help="An exported model's folder.")],
    audio: Annotated[
        list[str] | None, Argument(metavar="AUDIO...", help="Files, or folders to search.")
    ] = None,
    form: Annotated[
        Literal["text", "ctm", "srt"],
        Option("--format", help="text: name, tab, words. ctm and srt have times."),
    ] = "text",
    output: Annotated[
        Path | None, Option(metavar="DIR", help="Write a file for each recording there.")
    ] = None,
    speakers: Annotated[
        Literal["folder", "file", "one"],
        Option(help="What has one voice to adapt to: each folder, each file, or all."),
    ] = "folder",
    corpus: Annotated[
        str | None, Option(metavar="NAME|PATH", help="Transcribe and score a split of this.")
    ] = None,
    split: Annotated[Literal["train", "dev", "test"], Option(help="Of --corpus.")] = "dev",
    dev_speakers: o.Speakers = None,
    test_speakers: o.Speakers = None,
    keep_punctuation: o.KeepPunctuation = False,
    allow_commands: o.AllowCommands = False,
    device: o.Device = "cpu",
    cache: o.Cache = o.CACHE,
) -> None:
    """Recognise speech of any length with an exported model."""
    arguments, stdout = dict(locals()), sys.stdout
    with o.one_message():
        if bool(audio) == bool(corpus):
            raise InputError("Give either audio files or --corpus.")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's products here are too small
        from optuna_asr.asr.decode import word_errors
        from optuna_asr.asr.recognizer import Recognizer

        recognizer, references = Recognizer.load(model, device), []
        if corpus:
            survey, _store = surveyed(arguments)
            references = [segment.utterance.words for segment in survey.splits[split]]
            names = [segment.utterance.id for segment in survey.splits[split]]
            found = recognizer.transcribe_segments(survey.splits[split])
        else:
            names = _recordings(audio or [])
            voices: Any = {"folder": None, "file": names, "one": [0] * len(names)}[speakers]
            found = recognizer.transcribe_all(names, voices)
        stems = _stems(names, suffixes=not corpus)
        targets = _targets(stems, form, output)
        errors = 0
        for i, transcript in enumerate(found):
            line = transcript.text if output else f"{names[i]}\t{transcript.text}"
            text = {"text": f"{line}\n", "ctm": transcript.ctm(stems[i]), "srt": transcript.srt()}
            if targets:
                targets[i].parent.mkdir(parents=True, exist_ok=True)
                targets[i].write_text(text[form], encoding="utf-8")
            else:
                typer.echo(text[form], stdout, nl=False)
            errors += word_errors(references[i], transcript.text.split()) if corpus else 0
        if words := sum(map(len, references)):
            print(f"{split} WER on {survey.name}: {100 * errors / words:.2f}% ({errors}/{words})")


def _recordings(names: list[str]) -> list[str]:
    from optuna_asr.asr.data.layouts.files import AUDIO_SUFFIXES, walk

    found = []
    for name in names:
        below = [str(path) for path in walk(Path(name)) if path.suffix.lower() in AUDIO_SUFFIXES]
        if Path(name).is_dir() and not below:
            raise InputError(f"{name} holds no audio files.")
        found += below or [name]
    return found


def _stems(names: list[str], suffixes: bool) -> list[str]:
    """Name recordings as briefly as tells them apart."""
    paths = [Path(os.path.abspath(name) if suffixes else f"/{name}") for name in names]  # noqa: PTH100
    common = os.path.commonpath([path.parent for path in paths])
    below = [path.relative_to(common) for path in paths]
    forms = [
        [path.stem for path in below],
        [str(path.with_suffix("")) for path in below],
    ] * suffixes
    return next((own for own in forms if len(set(own)) == len(own)), list(map(str, below)))


def _targets(stems: list[str], form: str, output: Path | None) -> list[Path]:
    if not output:
        if form == "srt" and len(stems) > 1:
            raise InputError("Subtitles of several recordings need --output DIR.")
        return []
    suffix = "txt" if form == "text" else form
    inside = (["_" if part == ".." else part for part in Path(stem).parts] for stem in stems)
    targets = [Path(f"{output.joinpath(*parts)}.{suffix}") for parts in inside]
    for target in filter(Path.exists, targets):  # it may be a transcript that somebody typed
        raise InputError(f"{target} exists. Remove it, or name another --output.")
    return targets
