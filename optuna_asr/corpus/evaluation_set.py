"""The utterances that a finished model is scored on."""

from dataclasses import dataclass
from typing import Self

from optuna_asr.asr.data import audit
from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.data.splits import split
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.data.utterance import Finding, Layout, Utterance
from optuna_asr.corpus import opening
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.flow import Store


@dataclass(frozen=True)
class EvaluationSet:
    """A whole corpus, or one of its splits.

    Attributes:
        name: The corpus's name.
        parts: The segments, by the split that the corpus puts them in.
        findings: Their faults.
        notes: What was chosen for the user.
    """

    name: str
    parts: dict[str, list[Segment]]
    findings: list[Finding]
    notes: list[str]

    @property
    def segments(self) -> list[Segment]:
        return [segment for part in self.parts.values() for segment in part]

    @classmethod
    def open(
        cls,
        options: CorpusOptions,
        split_name: str | None,
        rules: TextRules,
        vocabulary: set[str],
        store: Store,
    ) -> Self:
        """Open all of a corpus, or the split of that name, with a model's rules and vocabulary."""
        name, layout = opening.read_corpus(options)
        notes: list[str] = []
        parts = {k: v for k, v in opening.with_text_rules(layout.parts, rules).items() if v}
        if split_name:
            parts = {split_name: _one_split(split_name, parts, layout, options, notes)}
        elif options.dev_speakers or options.test_speakers:
            raise InputError("--dev-speakers and --test-speakers need a --split to score.")
        if not options.allow_commands:
            opening.refuse_commands(parts)

        findings = [*layout.findings, *audit.duplicates(parts)]
        references = {}
        for part, utterances in parts.items():
            label = part if len(parts) > 1 or split_name else name
            opened = opening.open_split(label, utterances, "evaluation", store)
            references[part] = opening.as_references(opened.segments, rules, vocabulary)
            findings += opened.findings
        if fatal := [finding for finding in findings if finding.fatal]:
            raise InputError(fatal[0].message)
        evaluation_set = cls(name, references, findings, notes)
        if not any(segment.utterance.words for segment in evaluation_set.segments):
            raise InputError(f"{options.corpus} has no transcribed word to score.")
        return evaluation_set


def _one_split(
    name: str,
    parts: dict[str, list[Utterance]],
    layout: Layout,
    options: CorpusOptions,
    notes: list[str],
) -> list[Utterance]:
    """Return the split as a study of this corpus has it."""
    if "train" not in parts:  # nothing could be trained on it, so nothing is drawn
        if name in parts and not (layout.dev_speakers or layout.test_speakers):
            return parts[name]
        raise InputError(
            f"{options.corpus} has no {name} split, and no training speech to draw one from. "
            "Leave out --split to score all of it."
        )
    drawn: list[str] = []
    splits = split(
        parts, layout.dev_speakers, layout.test_speakers, drawn.append, options.split_version
    )
    if name == "train" or name not in parts:
        notes += drawn
    return splits[name]
