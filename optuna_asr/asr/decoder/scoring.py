"""Decoding a split, and counting its word errors."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from optuna_asr.asr.decoder.decode import MAX_ACTIVE, AcousticModel, Decoder, Weights
from optuna_asr.asr.decoder.lattice import Lattice
from optuna_asr.asr.decoder.weight_grid import best_weights
from optuna_asr.asr.decoder.word_errors import count_errors
from optuna_asr.asr.frontend.features import Features, Span
from optuna_asr.asr.language.phone_graph import PhoneGraph
from optuna_asr.asr.progress import tracked


@dataclass(frozen=True)
class ScoredUtterance:
    """An utterance's hypothesis. It is ``complete`` if paths reached the grammar's end."""

    span: Span  # its first
    reference: list[str]
    hypothesis: list[str]
    errors: int
    complete: bool


@dataclass(frozen=True)
class ScoredSplit:
    """The utterances under ``weights``.

    ``seconds`` is the CPU time of the model and the search, over all threads. Unlike wall time, it
    does not grow with the machine's other work.
    """

    utterances: list[ScoredUtterance]
    weights: Weights
    seconds: float

    @property
    def errors(self) -> int:
        return sum(utterance.errors for utterance in self.utterances)

    @property
    def words(self) -> int:
        return sum(len(utterance.reference) for utterance in self.utterances)

    @property
    def wer(self) -> float:
        return 100 * self.errors / self.words


def score_split(
    model: AcousticModel,
    features: Features,
    graph: PhoneGraph,
    words: Sequence[str],
    *,
    beam: float,
    weights: Weights | None = None,
    device: str = "cpu",
    max_active: int = MAX_ACTIVE,
) -> ScoredSplit:
    """Search once, and score the lattices under ``weights``, or else under the best weights.

    ``words`` spells the graph's outputs. An utterance with no frames has all its words deleted.
    """
    decoder = Decoder(model, graph, beam, device, max_active)
    seconds = 0.0

    def decode(spans: list[int]) -> _Rescorer:
        nonlocal seconds
        began = time.process_time()
        lattices = [decoder.lattice(features[i]) for i in spans if features.lengths[i]]
        seconds += time.process_time() - began
        return _Rescorer(features.spans[spans[0]], lattices, words)

    # Lattices are kept only while weights are being chosen.
    decoded: Iterable[_Rescorer] = map(decode, tracked(features.by_utterance()))
    if weights is None:
        decoded = list(decoded)

        def errors_under(candidate: Weights) -> int:
            return sum(utterance.under(candidate).errors for utterance in decoded)

        weights = best_weights(errors_under, model.acoustic_scale)
    utterances = [utterance.under(weights) for utterance in decoded]
    return ScoredSplit(utterances, weights, seconds)


class _Rescorer:
    """Scores the lattices of one utterance's pieces. Most weights give a hypothesis seen before."""

    def __init__(self, span: Span, lattices: list[Lattice], words: Sequence[str]) -> None:
        self._span = span
        self._lattices = lattices
        self._words = words
        self._scored: dict[tuple[int, ...], ScoredUtterance] = {}

    def under(self, weights: Weights) -> ScoredUtterance:
        ids = tuple(word for lattice in self._lattices for word in weights.best_words(lattice))
        if ids not in self._scored:
            reference = self._span.text.split()
            hypothesis = [self._words[word] for word in ids]
            self._scored[ids] = ScoredUtterance(
                span=self._span,
                reference=reference,
                hypothesis=hypothesis,
                errors=count_errors(reference, hypothesis),
                complete=bool(self._lattices) and all(x.complete for x in self._lattices),
            )
        return self._scored[ids]
