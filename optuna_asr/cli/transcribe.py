"""``transcribe``."""

import mimetypes
import os
import sys
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Literal, TextIO

import typer
from typer import Argument, Option

from optuna_asr.cli import options as o
from optuna_asr.cli.recognition import load_recognizer, open_evaluation_set
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError

if TYPE_CHECKING:
    from optuna_asr.asr.recognizer import Recognizer, Transcript
    from optuna_asr.flow import Store

Form = Literal["text", "ctm", "srt"]
Grouping = Literal["file", "folder", "one"]

# A folder's recordings in these formats are named as skipped, and not passed over in silence.
_OTHER_RECORDINGS = (
    *(".3gp", ".aac", ".amr", ".caf", ".m4a", ".m4b", ".mka", ".mkv", ".mov", ".mp4"),
    *(".oga", ".pcm", ".raw", ".spx", ".w64", ".weba", ".webm", ".wma", ".wv"),
)
_PLAYLISTS = (".m3u", ".m3u8", ".pls")


def transcribe(
    model: o.Model,
    audio: Annotated[
        list[str] | None, Argument(metavar="AUDIO...", help="Files, or folders to search.")
    ] = None,
    form: Annotated[
        Form, Option("--format", help="text: name, tab, words. ctm and srt have times.")
    ] = "text",
    output: Annotated[
        Path | None, Option(metavar="DIR", help="Write a file for each recording there.")
    ] = None,
    speakers: Annotated[
        Grouping | None,
        Option(
            help="What is one speaker's, for a model that adapts: each file, each folder, or all. "
            "[default: file; with --corpus, the corpus's speakers]"
        ),
    ] = None,
    corpus: Annotated[
        str | None, Option(metavar="NAME|PATH", help="Transcribe this corpus's utterances.")
    ] = None,
    split: Annotated[
        o.Split | None, Option(help="Only this split of --corpus. [default: everything]")
    ] = None,
    dev_speakers: o.SpeakerList = None,
    test_speakers: o.SpeakerList = None,
    split_version: o.SplitVersion = o.SPLIT_VERSION,
    keep_punctuation: o.KeepPunctuation = False,
    allow_commands: o.AllowCommands = False,
    code: o.Code = None,
    language: o.Language = None,
    device: o.Device = "cpu",
    cache: o.Cache = o.CACHE,
) -> None:
    """Recognise speech of any length with an exported model.

    A file that cannot be read is named and skipped, and the exit status is then 2.
    """
    writer = _Writer(form, output, sys.stdout)
    with o.exit_on_error():
        if bool(audio) == bool(corpus):
            raise InputError("Give either audio files or --corpus.")
        if corpus and speakers not in (None, "file"):
            raise InputError(f"--speakers {speakers} is for files. A corpus names its speakers.")
        recognizer = load_recognizer(model, device, code, language)
        if corpus:
            from optuna_asr.tuner.experiment import open_store

            options = CorpusOptions(
                corpus=corpus,
                dev_speakers=dev_speakers,
                test_speakers=test_speakers,
                split_version=split_version,
                keep_punctuation=keep_punctuation,
                allow_commands=allow_commands,
            )
            by_speaker = speakers is None
            _transcribe_corpus(recognizer, options, split, by_speaker, writer, open_store(cache))
        else:
            _transcribe_files(recognizer, _recordings(audio or []), speakers or "file", writer)
        writer.raise_if_skipped()


def _transcribe_files(
    recognizer: "Recognizer", paths: list[str], grouping: Grouping, writer: "_Writer"
) -> None:
    speakers: list[Hashable] | None = None
    if grouping == "folder":
        speakers = [Path(path).absolute().parent for path in paths]
    elif grouping == "one":
        speakers = ["one"] * len(paths)
    results = recognizer.transcribe_all(paths, speakers, return_errors=True)
    writer.write_all(results, names=paths, stems=_file_stems(paths))


def _transcribe_corpus(
    recognizer: "Recognizer",
    options: CorpusOptions,
    split: str | None,
    by_speaker: bool,
    writer: "_Writer",
    store: "Store",
) -> None:
    from optuna_asr.report.evaluation import Evaluation

    speech = open_evaluation_set(recognizer, options, split, store)
    ids = [segment.utterance.id for segment in speech.segments]
    if len(set(ids)) < len(ids):  # its splits use the same ones
        ids = [f"{name}/{s.utterance.id}" for name, part in speech.parts.items() for s in part]
    results = recognizer.transcribe_segments(speech.segments, by_speaker)
    transcripts = writer.write_all(results, names=ids, stems=_utterance_stems(ids))
    evaluation = Evaluation.of(speech, transcripts, recognizer.model, split, by_speaker)
    for warning in evaluation.warnings:
        print(warning)
    if by_speaker and recognizer.model.by_speaker:
        print("Each speaker's files were pooled. --speakers file takes each file alone.")
    total = evaluation.total
    label = f"{split} WER" if split else "WER"
    print(f"{label} on {speech.name}: {total.wer:.2f}% ({total.errors}/{total.words})")


def _recordings(names: list[str]) -> list[str]:
    """Replace each folder by the recordings below it."""
    from optuna_asr.asr.data.layouts.files import AUDIO_SUFFIXES, walk

    def is_recording(path: Path) -> bool:
        suffix = path.suffix.lower()
        media_type = mimetypes.guess_type(f"file{suffix}")[0] or ""
        is_audio_type = media_type.startswith("audio/") and suffix not in _PLAYLISTS
        return suffix in AUDIO_SUFFIXES or suffix in _OTHER_RECORDINGS or is_audio_type

    recordings = []
    for name in names:
        if not Path(name).is_dir():
            recordings.append(name)
            continue
        below = [str(path) for path in walk(Path(name)) if is_recording(path)]
        if not below:
            raise InputError(f"{name} holds no audio files.")
        recordings += below
    return recordings


def _below_common_folder(paths: list[PurePosixPath]) -> list[PurePosixPath]:
    common = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(common) for path in paths]


def _file_stems(paths: list[str]) -> list[str]:
    """Name files as briefly as tells them apart."""
    below = _below_common_folder([PurePosixPath(os.path.abspath(p)) for p in paths])  # noqa: PTH100
    for stems in ([p.stem for p in below], [str(p.with_suffix("")) for p in below]):
        if len(set(stems)) == len(set(below)):
            return stems
    return [str(path) for path in below]


def _utterance_stems(ids: list[str]) -> list[str]:
    """Drop the folders that all ids begin with. An id may be an absolute path."""
    paths = [PurePosixPath("/", name.lstrip("/")) for name in ids]
    return [str(path) for path in _below_common_folder(paths)]


@dataclass
class _Writer:
    """Writes transcripts to ``stdout``, or to a file each in ``folder``, and counts the skipped."""

    form: Form
    folder: Path | None
    stdout: TextIO
    written: int = 0
    skipped: int = 0

    def write_all(
        self, results: Iterable["Transcript | InputError"], names: list[str], stems: list[str]
    ) -> list["Transcript | InputError"]:
        """Write each result as it comes, and return them. ``stems`` name files and CTM lines."""
        targets = self._targets(stems)
        kept = []
        for i, result in enumerate(results):
            kept.append(result)
            if isinstance(result, InputError):
                typer.echo(f"Skipped: {result}", err=True)
                self.skipped += 1
            else:
                text = self._text(result, names[i], stems[i])
                if targets:
                    targets[i].parent.mkdir(parents=True, exist_ok=True)
                    targets[i].write_text(text, encoding="utf-8")
                else:
                    typer.echo(text, self.stdout, nl=False)
                self.written += 1
        return kept

    def _text(self, transcript: "Transcript", name: str, stem: str) -> str:
        if self.form == "ctm":
            return transcript.ctm(stem)
        if self.form == "srt":
            return transcript.srt()
        return f"{transcript.text}\n" if self.folder else f"{name}\t{transcript.text}\n"

    def _targets(self, stems: list[str]) -> list[Path]:
        if not self.folder:
            if self.form == "srt" and len(stems) > 1:
                raise InputError("Subtitles of several recordings need --output DIR.")
            return []
        suffix = "txt" if self.form == "text" else self.form
        targets = []
        for stem in stems:
            parts = ["_" if part == ".." else part for part in Path(stem).parts]
            target = Path(f"{self.folder.joinpath(*parts)}.{suffix}")
            if target.exists():  # it may be a transcript that somebody typed
                raise InputError(f"{target} exists. Remove it, or name another --output.")
            targets.append(target)
        return targets

    def raise_if_skipped(self) -> None:
        if self.skipped:
            total = self.skipped + self.written
            raise InputError(f"{self.skipped} of {total} recordings could not be transcribed.")
