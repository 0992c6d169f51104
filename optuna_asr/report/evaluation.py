"""A model's errors on transcribed speech, counted in the ways that ``evaluate`` shows."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from optuna_asr.asr.data.utterance import Finding
from optuna_asr.asr.decoder.word_errors import WordPair, align_words
from optuna_asr.asr.pretrained.spelling import NORMALISER
from optuna_asr.asr.recognizer import Transcript
from optuna_asr.asr.recognizer.model import Model, PretrainedModel
from optuna_asr.corpus.evaluation_set import EvaluationSet
from optuna_asr.corpus.opening import warnings_of
from optuna_asr.errors import InputError
from optuna_asr.report.significance import wer_interval

_HOW_SEEN = {"train": "trained", "dev": "tuned"}


@dataclass(frozen=True)
class ErrorCounts:
    """Word errors by their kind, and the number of ``words`` in the references."""

    substitutions: int
    deletions: int
    insertions: int
    words: int

    @classmethod
    def of(cls, pairs: Iterable[WordPair]) -> Self:
        pairs = list(pairs)
        return cls(
            substitutions=sum(all(pair) and pair.reference != pair.hypothesis for pair in pairs),
            deletions=sum(not pair.hypothesis for pair in pairs),
            insertions=sum(not pair.reference for pair in pairs),
            words=sum(bool(pair.reference) for pair in pairs),
        )

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float | None:
        """The percentage, or None if the references have no word."""
        return 100 * self.errors / self.words if self.words else None

    def as_json(self) -> dict[str, Any]:
        return {"wer": self.wer, "errors": self.errors, **asdict(self)}


@dataclass(frozen=True)
class AlignedUtterance:
    """An utterance's reference beside its hypothesis.

    ``seen`` is "train" or "dev" if the model has met its audio in that split, and otherwise None.
    """

    id: str
    speaker: str
    split: str
    condition: str
    pairs: list[WordPair]
    seen: str | None

    @cached_property
    def counts(self) -> ErrorCounts:
        return ErrorCounts.of(self.pairs)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "speaker": self.speaker,
            "errors": self.counts.errors,
            "words": self.counts.words,
            "seen": self.seen,
            "alignment": self.pairs,
        }


def _total(utterances: Iterable[AlignedUtterance]) -> ErrorCounts:
    return ErrorCounts.of(pair for utterance in utterances for pair in utterance.pairs)


@dataclass(frozen=True)
class Evaluation:
    """The result of ``evaluate``.

    Attributes:
        corpus: The corpus's name.
        split: The split that was asked for, or None for the whole corpus.
        by_speaker: Whether each speaker's files were pooled.
        utterances: Each one's alignment.
        unknown_words: How many words of the references the model cannot write.
        findings: The corpus's faults.
        notes: What else the reader should know.
    """

    corpus: str
    split: str | None
    by_speaker: bool
    utterances: list[AlignedUtterance]
    unknown_words: int
    findings: list[Finding]
    notes: list[str]

    @classmethod
    def of(
        cls,
        speech: EvaluationSet,
        results: Sequence[Transcript | InputError],
        model: Model | PretrainedModel,
        split: str | None,
        by_speaker: bool,
    ) -> Self:
        """Align the ``results``, one for each segment. An error counts as an empty transcript."""
        segments = speech.segments
        seen_in: dict[int, str] = {}
        for name in ("dev", "train"):
            if name in model.seen_audio:
                seen_in |= {id(s): name for s in model.seen_audio[name].among(segments)}
        splits = [name for name, part in speech.parts.items() for _ in part]
        findings = list(speech.findings)
        utterances = []
        for segment, part, result in zip(segments, splits, results, strict=True):
            listed = segment.utterance
            if isinstance(result, InputError):
                if not segment.audio.fault:  # the damage was not seen when the file was opened
                    message = f"{listed.where}: {result} Its words count as deleted."
                    findings.append(Finding("unreadable audio", message))
                result = Transcript(())
            utterance = AlignedUtterance(
                id=listed.id,
                speaker=listed.speaker,
                split=part,
                condition=listed.condition,
                pairs=align_words(listed.words, model.scored_words(result.text, listed.words)),
                seen=seen_in.get(id(segment)),
            )
            utterances.append(utterance)

        unknown = 0
        if vocabulary := model.vocabulary:
            unknown = sum(word not in vocabulary for s in segments for word in s.utterance.words)
        notes = [*speech.notes, *_notes_on(model, by_speaker)]
        if split in ("dev", "test") and "train" in seen_in.values():
            notes.append(
                "for the study's own split, repeat its --dev-speakers, --test-speakers "
                "and --split-version"
            )
        return cls(speech.name, split, by_speaker, utterances, unknown, findings, notes)

    @cached_property
    def total(self) -> ErrorCounts:
        return _total(self.utterances)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The WER's 95% interval, or None if there is only one utterance to resample."""
        if len(self.utterances) < 2:
            return None
        counts = [utterance.counts for utterance in self.utterances]
        return wer_interval([c.errors for c in counts], [c.words for c in counts])

    def _grouped(self, name_of: Callable[[AlignedUtterance], str]) -> dict[str, ErrorCounts]:
        groups = defaultdict(list)
        for utterance in self.utterances:
            groups[name_of(utterance)].append(utterance)
        return {name: _total(groups[name]) for name in sorted(groups)}

    @property
    def speakers(self) -> dict[str, ErrorCounts]:
        return self._grouped(lambda utterance: utterance.speaker)

    @property
    def conditions(self) -> dict[str, ErrorCounts]:
        """The counts for each condition, in lower case, or none if the corpus names none."""
        if not any(utterance.condition for utterance in self.utterances):
            return {}
        return self._grouped(
            lambda utterance: unicodedata.normalize("NFKC", utterance.condition).lower() or "(none)"
        )

    @property
    def splits(self) -> dict[str, ErrorCounts]:
        """The counts for each of the corpus's own splits, or none unless it has several."""
        counts = self._grouped(lambda utterance: utterance.split)
        return counts if len(counts) > 1 else {}

    @property
    def seen(self) -> dict[str, int]:
        """How many utterances the model has met in train, and how many in dev."""
        return {name: sum(u.seen == name for u in self.utterances) for name in _HOW_SEEN}

    @property
    def unseen(self) -> ErrorCounts:
        return _total(utterance for utterance in self.utterances if not utterance.seen)

    @property
    def warnings(self) -> list[str]:
        lines = warnings_of(self.findings, lister="optuna-asr evaluate --json")
        met = [f"{_HOW_SEEN[name]} on {count}" for name, count in self.seen.items() if count]
        if met:
            line = (
                f"Warning: the model was {' and '.join(met)} of these {len(self.utterances)} "
                "utterances, so this WER is lower than it will be on new speech."
            )
            if (unseen := self.unseen).words:
                line += f" On the others it is {unseen.wer:.2f}% ({unseen.errors}/{unseen.words})."
            lines.append(line)
        return lines

    def as_json(self) -> dict[str, Any]:
        def by_name(groups: dict[str, ErrorCounts]) -> dict[str, Any]:
            return {name: counts.as_json() for name, counts in groups.items()}

        return {
            "corpus": self.corpus,
            "split": self.split,
            "by_speaker": self.by_speaker,
            **self.total.as_json(),
            "interval": self.interval,
            "unknown_words": self.unknown_words,
            "seen": self.seen,
            "unseen": self.unseen.as_json(),
            "warnings": self.warnings,
            "notes": self.notes,
            "findings": [asdict(finding) for finding in self.findings],
            "splits": by_name(self.splits),
            "conditions": by_name(self.conditions),
            "speakers": by_name(self.speakers),
            "utterances": [utterance.as_json() for utterance in self.utterances],
        }


def _notes_on(model: Model | PretrainedModel, by_speaker: bool) -> list[str]:
    notes = []
    if model.by_speaker and not by_speaker:
        notes.append("this model adapts to speakers: --speakers corpus pools each speaker's files")
    if isinstance(model, PretrainedModel) and not model.source.writing:
        notes.append(f"this model is as it comes, so its spelling is forgiven, by {NORMALISER}")
    elif not model.seen_audio:
        notes.append("this model is too old to tell whether it was trained on some of this audio")
    return notes
