"""The steps that checking a corpus and evaluating on one have in common."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from optuna_asr.asr.data import audit, download
from optuna_asr.asr.data.audio import Audio, commands_in, open_audio, stamps
from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.data.layouts import DEMO, read_layout
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.data.utterance import Finding, Layout, Source, Utterance
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.flow import Job, Store, digest, progress, stage, workdir

_LEAST_USABLE = 0.5  # of a split: less is a wrong path or the like, not a few bad files


class NamedLayout(NamedTuple):
    """A corpus's contents, and its name in studies and messages."""

    name: str
    layout: Layout


def read_corpus(options: CorpusOptions) -> NamedLayout:
    """List the corpus. The options' lexicon, LM and speaker lists replace its own."""
    if options.lm and options.lm_text:
        raise InputError("Give either --lm or --lm-text, from which an LM is made.")
    root = _locate(options.corpus)
    layout = read_layout(root)
    layout = replace(
        layout,
        lexicon=options.lexicon or layout.lexicon,
        lm=None if options.lm_text else options.lm or layout.lm,
        dev_speakers=options.dev_speakers or layout.dev_speakers,
        test_speakers=options.test_speakers or layout.test_speakers,
    )
    name = root.resolve().name
    if root.is_file():
        name = name.partition(".")[0]
    return NamedLayout(re.sub(r"[^\w.-]", "_", name), layout)


def _locate(name: str) -> Path:
    if name == "demo":
        return DEMO
    if name == "an4" and not Path("an4/etc").is_dir():
        return download.fetch(download.AN4)
    return Path(os.path.expanduser(name))  # noqa: PTH111  (Path's raises for no such user)


def with_text_rules(
    parts: Mapping[str, list[Utterance]], rules: TextRules
) -> dict[str, list[Utterance]]:
    return {
        name: [with_words(utterance, rules.words(utterance.words)) for utterance in part]
        for name, part in parts.items()
    }


def with_words(utterance: Utterance, words: tuple[str, ...]) -> Utterance:
    return utterance if words == utterance.words else replace(utterance, words=words)


def as_references(segments: list[Segment], rules: TextRules, vocabulary: set[str]) -> list[Segment]:
    """Return the segments with the words that they are scored against."""
    references = []
    for segment in segments:
        words = rules.reference(segment.utterance.words, vocabulary)
        if words != segment.utterance.words:
            segment = replace(segment, utterance=with_words(segment.utterance, words))
        references.append(segment)
    return references


def refuse_commands(parts: Mapping[str, list[Utterance]]) -> None:
    """Raise if opening the audio would run a shell command."""
    for utterance in (utterance for part in parts.values() for utterance in part):
        if commands := commands_in(utterance.audio, utterance.source):
            raise InputError(
                f"{utterance.where}: its audio comes from a command, {commands[0][:200]!r}. If you "
                "trust the corpus's commands, pass --allow-commands."
            )


class OpenedSplit(NamedTuple):
    """A split's segments and their faults. ``audio_key`` changes when any of its files does."""

    segments: list[Segment]
    findings: list[Finding]
    audio_key: str


def open_split(name: str, utterances: list[Utterance], use: audit.Use, store: Store) -> OpenedSplit:
    """Open the audio of each utterance, and examine the two together."""
    sources = list(dict.fromkeys((utterance.audio, utterance.source) for utterance in utterances))
    job = _describe_recordings(sources)
    audio = (recording.located() for recording in store.run(job))
    audio_of = dict(zip(sources, audio, strict=True))
    findings: list[Finding] = []
    segments = [audit.examine(u, audio_of[u.audio, u.source], use, findings) for u in utterances]

    # A set of recordings with no speech, to count false alarms on, is of use in an evaluation.
    usable = sum(s.seconds > 0 if use == "evaluation" else s.trainable for s in segments)
    if usable < _LEAST_USABLE * len(segments) and not any(finding.fatal for finding in findings):
        message = f"Only {usable} of the {len(segments)} utterances of {name} can be used."
        example = next(finding for finding in findings if finding.kind != "reserved symbol")
        findings.append(Finding("too little left", f"{message} {example.message}", fatal=True))
    return OpenedSplit(segments, findings, job.key)


@dataclass(frozen=True)
class _Sources:
    """Recordings, keyed by the sizes and dates of their files, which are quick to find."""

    sources: list[tuple[str, Source]]
    key: str


@dataclass(frozen=True)
class _Recording:
    """Audio as it is cached. A ``rendered`` file is kept as a Path, which moves with the cache."""

    audio: Audio
    rendered: Path | None = None

    def located(self) -> Audio:
        return replace(self.audio, path=str(self.rendered)) if self.rendered else self.audio


def _describe_recordings(sources: list[tuple[str, Source]]) -> Job[list[_Recording]]:
    dates = [stamps(text, source) for text, source in sources]
    return recordings(_Sources(sources, digest(sources, dates)))


@stage
def recordings(listing: _Sources) -> list[_Recording]:
    described = []
    for i, (text, source) in enumerate(listing.sources):
        described.append(_open_recording(text, source, rendered=workdir() / f"{i}.wav"))
        progress(i + 1, len(listing.sources))
    return described


def _open_recording(text: str, source: Source, rendered: Path) -> _Recording:
    try:
        audio = open_audio(text, source, rendered)
    except InputError as error:
        return _Recording(Audio(path=text if source == "file" else "", fault=str(error)))
    if audio.path == str(rendered):
        return _Recording(replace(audio, path=""), rendered)
    return _Recording(audio)


def warnings_of(findings: list[Finding], lister: str) -> list[str]:
    """Return a line for each kind of finding. ``lister`` is a command that lists them all."""
    by_kind: dict[str, list[Finding]] = {}
    for finding in findings:
        by_kind.setdefault(finding.kind, []).append(finding)
    return [f"Warning, {kind}: {first_of(same, lister)}" for kind, same in by_kind.items()]


def first_of(findings: list[Finding], lister: str) -> str:
    """Return the first finding's message, and say how many more there are."""
    if len(findings) == 1:
        return findings[0].message
    return f"{findings[0].message} `{lister}` lists {len(findings) - 1} more."
