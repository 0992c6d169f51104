"""Everything about a corpus that can be found out before any training."""

import os
import re
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from optuna_asr.asr.data import audit, download
from optuna_asr.asr.data.audio import Audio, commands_in, open_audio, stamps
from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.data.layouts import DEMO, read_layout
from optuna_asr.asr.data.splits import split
from optuna_asr.asr.data.text import TAG, by_character, unpunctuated
from optuna_asr.asr.data.utterance import Finding, Layout, Source, Utterance
from optuna_asr.errors import InputError
from optuna_asr.flow import CorpusOptions, Store, digest, stage, workdir
from optuna_asr.recipes.stages.language import Language, Texts, input_file, language

_LEAST_USABLE = 0.5  # of a split: less is a wrong path or the like, not a few bad files


@dataclass
class Survey:
    """``notes`` say what was chosen for the user. There is no ``language`` if it has a fault."""

    name: str
    splits: dict[str, list[Segment]] = field(default_factory=dict)
    language: Language | None = None
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, options: CorpusOptions, store: Store) -> Self:
        root = _locate(options.corpus)
        layout = read_layout(root)
        named = root.resolve().name.partition(".")[0] if root.is_file() else root.resolve().name
        survey = cls("demo" if root == DEMO else re.sub(r"[^\w.-]", "_", named))
        survey.notes += ["synthetic speech"] * (root == DEMO)
        given = {
            name: getattr(options, name)
            for name in ("lexicon", "lm", "dev_speakers", "test_speakers")
        }
        layout = replace(layout, **{name: path for name, path in given.items() if path})
        survey._hear(survey._divide(layout, options), options.allow_commands, store)
        try:
            survey._read_language(layout, options.keep_punctuation, store)
        except InputError as error:
            survey.findings.append(Finding("lexicon or LM", str(error), fatal=True))
        survey.findings = sorted(dict.fromkeys(survey.findings), key=lambda x: not x.fatal)
        return survey

    def _divide(self, layout: Layout, options: CorpusOptions) -> dict[str, list[Utterance]]:
        def fold(u: Utterance) -> Utterance:
            words = u.words if options.keep_punctuation else unpunctuated(u.words)
            if not (layout.lexicon or layout.lm) and (apart := by_character(words)) != words:
                words, characters[:] = apart, ["each character of an unspaced script is a word"]
            return u if words == u.words else replace(u, words=words)

        characters: list[str] = []
        parts = {name: list(map(fold, part)) for name, part in layout.parts.items()}
        splits = split(parts, layout.dev_speakers, layout.test_speakers, self.notes.append)
        self.notes += characters
        self.findings += [*layout.findings, *audit.duplicates(parts), *audit.duplicates(splits)]
        if {"dev", "test"} & parts.keys():
            self.findings += audit.shared_speakers(splits)
        return splits

    def _hear(self, splits: dict[str, list[Utterance]], allow_commands: bool, store: Store) -> None:
        for u in () if allow_commands else (u for part in splits.values() for u in part):
            for command in commands_in(u.audio, u.source):
                raise InputError(
                    f"{u.where}: its audio comes from a command, {command[:200]!r}. If you trust "
                    "the corpus's commands, pass --allow-commands."
                )
        for name, utterances in splits.items():
            sources = list(dict.fromkeys((u.audio, u.source) for u in utterances))
            listing = _Sources(sources, digest(sources, [stamps(*source) for source in sources]))
            audio = dict(zip(sources, store.run(recordings(listing)), strict=True))
            found: list[Finding] = []
            self.splits[name] = own = [
                audit.examine(u, audio[u.audio, u.source], name == "train", found)
                for u in utterances
            ]
            usable = sum(segment.trainable for segment in own)
            if usable < _LEAST_USABLE * len(own) and not any(x.fatal for x in found):
                message = f"Only {usable} of the {len(own)} utterances of {name} can be used."
                first = next(x for x in found if x.kind != "reserved symbol")
                found.append(Finding("too little left", f"{message} {first.message}", fatal=True))
            self.findings += found
        audit.separate(self.splits, self.findings)
        if not any(segment.trainable for segment in self.splits["train"]):
            message = "Nothing is left for training that dev and test do not have."
            self.findings.append(Finding("too little left", message, fatal=True))

    def _read_language(self, layout: Layout, keep_punctuation: bool, store: Store) -> None:
        lexicon, lm = (path and input_file(path) for path in (layout.lexicon, layout.lm))
        training = [s.utterance.words for s in self.splits["train"] if s.trainable]
        self.language = store.run(
            language(lexicon, lm, Texts.of([] if lexicon and lm else training), keep_punctuation)
        )
        self.notes += ["spelling serves as the lexicon"] * (not lexicon)
        self.notes += ["the LM is a trigram of the training text"] * (not lm)
        known = set(self.language.vocabulary)
        for name in () if keep_punctuation else ("dev", "test"):
            for i, s in enumerate(self.splits[name]):  # a sound is nothing to be recognised
                words = tuple(w for w in s.utterance.words if w in known or not TAG.fullmatch(w))
                if words != s.utterance.words:
                    self.splits[name][i] = replace(s, utterance=replace(s.utterance, words=words))
        for name, segments in self.splits.items():
            if not any(w in known or name == "test" for s in segments for w in s.utterance.words):
                raise InputError(
                    f"The {name} transcripts use no word that is in both the lexicon and the LM."
                )

    def summary(self) -> dict[str, Any]:
        """Return the figures and the findings as JSON values."""
        known, splits = set(self.language.vocabulary if self.language else ()), {}
        for name, segments in self.splits.items():
            used = [s for s in segments if s.trainable or name != "train"]
            words = Counter(word for s in used for word in s.utterance.words)
            unknown = Counter({word: n for word, n in words.items() if word not in known})
            splits[name] = {
                "utterances": len(used),
                "skipped": len(segments) - len(used),
                "hours": sum(s.seconds for s in used) / 3600,
                "speakers": len({s.utterance.speaker for s in used}),
                "words": words.total(),
                "coverage": 1 - unknown.total() / max(words.total(), 1) if known else None,
                "unknown_words": [word for word, _ in unknown.most_common(10 * bool(known))],
            }
        about = {"corpus": self.name, "vocabulary": len(known), "notes": self.notes}
        return about | {"splits": splits, "findings": list(map(asdict, self.findings))}


def _locate(name: str) -> Path:
    if name == "an4" and not Path("an4/etc").is_dir():
        return download.fetch(download.AN4)
    return DEMO if name == "demo" else Path(os.path.expanduser(name))  # noqa: PTH111


@dataclass(frozen=True)
class _Sources:
    """Keyed by what their files look like from outside, which is quick to find."""

    sources: list[tuple[str, Source]]
    key: str


@stage
def recordings(listing: _Sources) -> list[Audio]:
    found, folder = [], workdir()
    for i, (text, source) in enumerate(listing.sources):
        try:
            found.append(open_audio(text, source, folder / f"{i}.wav"))
        except InputError as error:
            found.append(Audio(text if source == "file" else "", fault=str(error)))
    return found
