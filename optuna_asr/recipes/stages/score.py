"""Decoding and scoring."""

from collections import Counter
from dataclasses import asdict, dataclass

from optuna_asr import archive
from optuna_asr.asr.data.reverberate import dry_utterance
from optuna_asr.asr.decoder.decode import MAX_ACTIVE, AcousticModel, Weights
from optuna_asr.asr.decoder.scoring import ScoredSplit, ScoredUtterance, score_split
from optuna_asr.asr.decoder.word_errors import align_words, mistakes
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.language.compile import Grammar
from optuna_asr.asr.language.phone_graph import PhoneGraph
from optuna_asr.asr.progress import watching
from optuna_asr.flow import Score, device, progress, stage, workdir
from optuna_asr.recipes.stages.skipped import name_skipped

_MISTAKES_KEPT = 15


@dataclass(frozen=True)
class Search:
    """A decoding ``graph``, the ``grammar`` that spells its words, and the search's ``beam``."""

    graph: PhoneGraph
    grammar: Grammar
    beam: float

    def score(
        self,
        model: AcousticModel,
        features: Features,
        weights: Weights | None = None,
        max_active: int = MAX_ACTIVE,
    ) -> ScoredSplit:
        return score_split(
            model,
            features,
            self.graph,
            self.grammar.words,
            beam=self.beam,
            weights=weights,
            device=device(),
            max_active=max_active,
        )


@stage
def score(
    model: AcousticModel, features: Features, search: Search, weights_from: Score | None = None
) -> Score:
    """Decode with the LM weight and penalty of ``weights_from``, or else choose them here."""
    weights = Weights(**weights_from.settings) if weights_from else None
    with watching(progress):
        result = search.score(model, features, weights)
    utterances = result.utterances
    incomplete = [utterance.span for utterance in utterances if not utterance.complete]
    name_skipped(incomplete, features.spans, why="had no complete path, and count all the same")

    audio_seconds = max(len(features.frames), 1) * features.frame_shift
    metrics = {"rtf": result.seconds / audio_seconds, "model_mb": archive.array_bytes(model) / 1e6}
    return score_of(utterances, settings=asdict(result.weights), metrics=metrics)


def score_of(
    utterances: list[ScoredUtterance], settings: dict[str, float], metrics: dict[str, float]
) -> Score:
    """Sum up a split, and write its hypotheses into the running stage's folder."""
    with (workdir() / "hypotheses.txt").open("w", encoding="utf-8") as file:
        for utterance in utterances:
            print(utterance.span.utterance, *utterance.hypothesis, file=file)
    counts = mistakes(align_words(u.reference, u.hypothesis) for u in utterances)
    return Score(
        errors=sum(utterance.errors for utterance in utterances),
        words=sum(len(utterance.reference) for utterance in utterances),
        settings=settings,
        conditions=_by_condition(utterances),
        metrics=metrics,
        utterances=_independent_errors(utterances),
        mistakes={" ".join(pair): n for pair, n in counts.most_common(_MISTAKES_KEPT)},
    )


def _by_condition(utterances: list[ScoredUtterance]) -> dict[str, list[int]]:
    """Return ``[errors, words]`` for each condition."""
    totals: dict[str, list[int]] = {}
    for utterance in utterances:
        if condition := utterance.span.condition:
            errors, words = totals.get(condition, (0, 0))
            totals[condition] = [errors + utterance.errors, words + len(utterance.reference)]
    return totals


def _independent_errors(utterances: list[ScoredUtterance]) -> list[int]:
    """Return each utterance's errors. Its copies in several rooms count as one."""
    errors: Counter[str] = Counter()
    for utterance in utterances:
        span = utterance.span
        name = dry_utterance(span.utterance) if span.condition else span.utterance
        errors[name] += utterance.errors
    return list(errors.values())
