"""Beam search with Whisper's decoder, for several utterances at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from optuna_asr.asr.pretrained import whisper_layers
from optuna_asr.asr.pretrained.whisper_layers import Audio, KeysValues

_MARGIN = 5.0  # nats: a reading further behind the best is not followed up
_LEAST_SCORE = -1e30  # a banned token has less
# A reading may end only where the end is within this of the likeliest token. Otherwise a short
# wrong reading would beat a long right one.
_END_MARGIN = 2.5
_KEPT_SHARE = 0.7  # dropping finished utterances copies the others, so it waits for several
# A phrase is a loop once it has come so many times in a row, and fills so many tokens.
_LOOP_REPEATS = 3
_LOOP_TOKENS = 20


class Reading(NamedTuple):
    """Some tokens, and their log probability."""

    tokens: tuple[int, ...]
    score: float


@dataclass
class _Beam:
    """The search of one utterance."""

    limit: int
    live: list[Reading] = field(default_factory=lambda: [Reading((), 0.0)])
    ended: list[Reading] = field(default_factory=list)
    looped: list[Reading] = field(default_factory=list)

    def advance(self, choices: list[list[tuple[int, float]]], size: int, end: int) -> list[int]:
        """Take each live reading's next tokens, with their log probabilities, likeliest first.

        Return the numbers of the readings that those which are now live go on from.
        """
        steps = [
            (reading.score + log_prob, row, token)
            for row, reading in enumerate(self.live)
            for token, log_prob in choices[row]
            if token != end or log_prob >= choices[row][0][1] - _END_MARGIN
        ]
        steps.sort(reverse=True)
        live: list[Reading] = []
        rows = []
        for score, row, token in steps:
            if len(live) == size or score < self._floor(live, size):
                break
            tokens = self.live[row].tokens
            if token == end:
                self.ended.append(Reading(tokens, score))
                self.ended.sort(key=lambda reading: -reading.score)
            elif shortened := without_loop((*tokens, token)):
                self.looped.append(Reading(shortened, score))
            elif len(tokens) + 1 >= self.limit:
                self.looped.append(Reading((*tokens, token), score))
            else:
                live.append(Reading((*tokens, token), score))
                rows.append(row)
        self.live = live
        return rows

    def _floor(self, live: list[Reading], size: int) -> float:
        """Return the score that a reading needs if it is to be followed up."""
        floors = [readings[0].score - _MARGIN for readings in (live, self.ended) if readings]
        if len(self.ended) >= size:
            floors.append(self.ended[size - 1].score)
        return max(floors, default=_LEAST_SCORE)

    def results(self) -> list[Reading]:
        readings = self.ended or self.looped or [Reading((), 0.0)]
        return sorted(readings, key=lambda reading: -reading.score)


def without_loop(tokens: tuple[int, ...]) -> tuple[int, ...]:
    """If ``tokens`` end in a loop, return them with its phrase said once. If not, return ()."""
    if len(tokens) < _LOOP_TOKENS:
        return ()
    for size in range(1, len(tokens) // _LOOP_REPEATS + 1):
        if tokens[-1] != tokens[-1 - size]:
            continue
        length = size * max(_LOOP_REPEATS, math.ceil(_LOOP_TOKENS / size))
        if tokens[-length:] == tokens[-size:] * (length // size):
            return tokens[: len(tokens) - length + size]
    return ()


def beam_search(
    decoder: Any,
    audio: Audio,
    prompts: Tensor,
    *,
    banned: Tensor,
    end: int,
    size: int,
    limits: Sequence[int],
) -> list[list[Reading]]:
    """Return the best readings of each utterance, best first.

    Args:
        decoder: Whisper's.
        audio: The utterances.
        prompts: The tokens that each begins with, ``[utterances, tokens]``.
        banned: The tokens that are never written.
        end: The token that ends a reading. No later one of the vocabulary is text.
        size: The number of readings that are followed at a time.
        limits: The most tokens of each utterance.
    """
    beams = [_Beam(limit) for limit in limits]
    active = list(beams)
    text_embeddings = decoder.embed_tokens.weight[: end + 1]
    tokens = prompts
    past: list[KeysValues] = []
    while True:
        counts = [len(beam.live) for beam in active]
        decoded = whisper_layers.decode(decoder, decoder.embed_tokens(tokens), audio, past, counts)
        logits = decoded.outputs[:, -1] @ text_embeddings.T
        log_probs, best = logits.index_fill_(1, banned, -math.inf).log_softmax(1).topk(size + 1)
        choices = [
            list(zip(*row, strict=True))
            for row in zip(best.tolist(), log_probs.tolist(), strict=True)
        ]

        rows = []
        first = 0
        for beam, count in zip(active, counts, strict=True):
            rows += [first + row for row in beam.advance(choices[first : first + count], size, end)]
            first += count
        if not rows:
            return [beam.results() for beam in beams]

        kept = [i for i, beam in enumerate(active) if beam.live]
        if len(kept) <= _KEPT_SHARE * len(active):
            active = [active[i] for i in kept]
            audio = Audio(_rows_of(audio.layers, kept), audio.log_weights[kept])
        past = _rows_of(decoded.past, rows)
        tokens = prompts.new_tensor([[r.tokens[-1]] for beam in active for r in beam.live])


def _rows_of(layers: Sequence[KeysValues], rows: list[int]) -> list[KeysValues]:
    index = torch.tensor(rows, device=layers[0].keys.device)
    return [KeysValues(*(part.index_select(0, index) for part in layer)) for layer in layers]
