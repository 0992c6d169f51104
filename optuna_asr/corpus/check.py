"""Everything about a corpus that can be found out before any training."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from optuna_asr.asr.data import audit, overlap
from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.data.splits import Splits, split
from optuna_asr.asr.data.text import by_character
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.data.utterance import Finding, Layout
from optuna_asr.corpus import opening
from optuna_asr.corpus.language import Language, Texts, input_file, language, read_sentences
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.flow import Store, digest, stage

_UNKNOWN_WORDS_SHOWN = 10


@dataclass
class CorpusCheck:
    """A corpus as a study would use it, and what is wrong with it.

    Attributes:
        name: The corpus's name.
        text_rules: How its transcripts were made into words.
        lexicon: The file that its pronunciations are read from, or None if spelling serves.
        lm: The file that its LM is read from, or None if that is estimated from the training text.
        splits: The segments of train, dev and test.
        language: Its lexicon and LM, or None if one of them has a fault.
        findings: Its faults, the fatal ones first.
        notes: What was chosen for the user.
    """

    name: str
    text_rules: TextRules
    lexicon: Path | None = None
    lm: Path | None = None
    splits: dict[str, list[Segment]] = field(default_factory=dict)
    language: Language | None = None
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, options: CorpusOptions, store: Store) -> Self:
        name, layout = opening.read_corpus(options)
        has_language = bool(layout.lexicon or layout.lm)
        text_rules = TextRules(options.keep_punctuation, by_character=not has_language)
        check = cls(name, text_rules, lexicon=layout.lexicon, lm=layout.lm)
        if options.corpus == "demo":
            check.notes.append("synthetic speech")
        splits = check._divide(layout, options.split_version)
        if not options.allow_commands:
            opening.refuse_commands(splits)
        check._open_audio(splits, store)
        try:
            check._read_language(options.lm_text, store)
        except InputError as error:
            check.findings.append(Finding("lexicon or LM", str(error), fatal=True))
        check.findings = sorted(dict.fromkeys(check.findings), key=lambda x: not x.fatal)
        return check

    def _divide(self, layout: Layout, split_version: int) -> Splits:
        parts = opening.with_text_rules(layout.parts, self.text_rules)
        splits = split(
            parts, layout.dev_speakers, layout.test_speakers, self.notes.append, split_version
        )
        listed = (utterance.words for part in layout.parts.values() for utterance in part)
        if self.text_rules.by_character and any(by_character(words) != words for words in listed):
            self.notes.append("each character of an unspaced script is a word")
        self.findings += [*layout.findings, *audit.duplicates(parts), *audit.duplicates(splits)]
        if "dev" in parts or "test" in parts:
            self.findings += audit.shared_speakers(splits)
        return splits

    def _open_audio(self, splits: Splits, store: Store) -> None:
        """Fill in ``splits``, without the training audio that dev or test has too."""
        contents = []
        for name, utterances in splits.items():
            use: audit.Use = "training" if name == "train" else "held out"
            opened = opening.open_split(name, utterances, use, store)
            self.splits[name] = opened.segments
            self.findings += opened.findings
            places = [(u.audio, u.channel, u.start, u.duration) for u in utterances]
            paths = [segment.audio.path for segment in opened.segments]
            contents.append([name, opened.audio_key, places, paths])
        groups = store.run(copied_audio(_Segments(self.splits, digest(contents))))
        copies = [[overlap.Stretch(*fields) for fields in group] for group in groups]
        self.splits["train"], overlaps = overlap.separate(self.splits, copies)
        self.findings += overlaps
        if not any(segment.trainable for segment in self.splits["train"]):
            message = "Nothing is left for training that dev and test do not have."
            self.findings.append(Finding("too little left", message, fatal=True))

    def _read_language(self, lm_text: Path | None, store: Store) -> None:
        lexicon = input_file(self.lexicon) if self.lexicon else None
        lm = input_file(self.lm) if self.lm else None
        training = []
        if not (lexicon and lm):
            training = [s.utterance.words for s in self.splits["train"] if s.trainable]
        if lm_text:
            training += read_sentences(lm_text, self.text_rules)
        job = language(lexicon, lm, Texts.of(training), self.text_rules.keep_punctuation)
        self.language = store.run(job)
        if not lexicon:
            self.notes.append("spelling serves as the lexicon")
        if not lm:
            more = f" and {lm_text}" if lm_text else ""
            self.notes.append(f"the LM is a trigram of the training text{more}")
            if note := audit.repeated_sentences(self.splits):
                self.notes.append(note)

        vocabulary = set(self.language.vocabulary)
        for name in ("dev", "test"):
            self.splits[name] = opening.as_references(
                self.splits[name], self.text_rules, vocabulary
            )
        for name, segments in self.splits.items():
            words = (word for segment in segments for word in segment.utterance.words)
            # Test may lie wholly outside the vocabulary: no choice rests on it.
            if not any(word in vocabulary or name == "test" for word in words):
                raise InputError(
                    f"The {name} transcripts use no word that is in both the lexicon and the LM."
                )

    def summary(self) -> dict[str, Any]:
        """Return the figures and the findings as JSON values."""
        vocabulary = set(self.language.vocabulary) if self.language else set()
        return {
            "corpus": self.name,
            "vocabulary": len(vocabulary),
            "lexicon": str(self.lexicon) if self.lexicon else None,
            "lm": str(self.lm) if self.lm else None,
            "held_out_speakers": {name: self.speakers(name) for name in ("dev", "test")},
            "notes": self.notes,
            "splits": {name: self._split_summary(name, vocabulary) for name in self.splits},
            "findings": [asdict(finding) for finding in self.findings],
        }

    def used(self, name: str) -> list[Segment]:
        """Return a split's segments, less those that training skips."""
        return [s for s in self.splits[name] if s.trainable or name != "train"]

    def speakers(self, name: str) -> list[str]:
        return sorted({segment.utterance.speaker for segment in self.used(name)})

    def _split_summary(self, name: str, vocabulary: set[str]) -> dict[str, Any]:
        used = self.used(name)
        words = Counter(word for segment in used for word in segment.utterance.words)
        coverage = None
        unknown: Counter[str] = Counter()
        if vocabulary:
            unknown.update({word: n for word, n in words.items() if word not in vocabulary})
            coverage = 1 - unknown.total() / max(words.total(), 1)
        return {
            "utterances": len(used),
            "skipped": len(self.splits[name]) - len(used),
            "hours": sum(segment.seconds for segment in used) / 3600,
            "speakers": len(self.speakers(name)),
            "words": words.total(),
            "coverage": coverage,
            "unknown_words": [word for word, _ in unknown.most_common(_UNKNOWN_WORDS_SHOWN)],
        }


@dataclass(frozen=True)
class _Segments:
    splits: Mapping[str, list[Segment]]
    key: str


@stage
def copied_audio(segments: _Segments) -> list[list[tuple[str, int, int, int]]]:
    groups = overlap.copies_between(segments.splits)
    return [[(s.path, s.channel, s.first, s.end) for s in group] for group in groups]
