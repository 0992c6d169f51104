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
# A reading may end only where the end is within this of the likeliest token. Otherwise a short
# wrong reading would beat a long right one.
_END_MARGIN = 2.5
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

    def advance(self, steps: list[tuple[float, int, int]], size: int, end: int) -> list[int]:
        """Take ``(score, row, token)``, best first. Return the rows that the live ones continue."""
        live: list[Reading] = []
        rows = []
        for score, row, token in steps:
            if len(live) == size or score == -math.inf:
                break
            tokens = self.live[row].tokens
            if token == end:
                self.ended.append(Reading(tokens, score))
            elif shortened := without_loop((*tokens, token)):
                self.looped.append(Reading(shortened, score))
            elif len(tokens) + 1 >= self.limit:
                self.looped.append(Reading((*tokens, token), score))
            else:
                live.append(Reading((*tokens, token), score))
                rows.append(row)
        self.live = live
        return rows

    def is_done(self, size: int) -> bool:
        if not self.live:
            return True
        scores = sorted((reading.score for reading in self.ended), reverse=True)
        if not scores:
            return False
        to_beat = scores[0] - _MARGIN
        if len(scores) >= size:
            to_beat = max(to_beat, scores[size - 1])
        return self.live[0].score < to_beat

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
    scores = torch.zeros(len(beams), 1, device=prompts.device)
    while True:
        decoded = whisper_layers.decode(decoder, decoder.embed_tokens(tokens), audio, past)
        logits = decoded.outputs[:, -1] @ text_embeddings.T
        steps = _best_steps(logits.index_fill_(1, banned, -math.inf), scores, size, end)

        kept = []
        rows = []
        next_steps = []
        for i, beam in enumerate(active):
            continued = beam.advance(steps[i], size, end)
            if beam.is_done(size):
                continue
            spare = size - len(continued)  # every utterance keeps as many rows
            kept.append(i)
            rows += [i * scores.shape[1] + row for row in continued + [0] * spare]
            next_steps += [(reading.tokens[-1], reading.score) for reading in beam.live]
            next_steps += [(end, -math.inf)] * spare
        if not kept:
            return [beam.results() for beam in beams]

        if len(kept) < len(active):
            active = [active[i] for i in kept]
            audio = Audio(_rows_of(audio.layers, kept), audio.log_weights[kept])
        past = _rows_of(decoded.past, rows)
        tokens = prompts.new_tensor([[token] for token, _ in next_steps])
        scores = scores.new_tensor([score for _, score in next_steps]).view(len(kept), size)


def _best_steps(
    logits: Tensor, scores: Tensor, size: int, end: int
) -> list[list[tuple[float, int, int]]]:
    """Return each utterance's best ``(score, row, token)``, of which ``size`` do not end."""
    utterances, rows = scores.shape
    log_probs, tokens = logits.log_softmax(1).topk(size + 1)
    too_early = (tokens == end) & (log_probs < log_probs[:, :1] - _END_MARGIN)
    totals = scores.view(-1, 1) + log_probs.masked_fill(too_early, -math.inf)
    best, places = totals.view(utterances, -1).topk(min(2 * size, rows * (size + 1)))
    from_rows = places // (size + 1)
    best_tokens = tokens.view(utterances, -1).gather(1, places)
    columns = zip(best.tolist(), from_rows.tolist(), best_tokens.tolist(), strict=True)
    return [list(zip(*column, strict=True)) for column in columns]


def _rows_of(layers: Sequence[KeysValues], rows: list[int]) -> list[KeysValues]:
    index = torch.tensor(rows, device=layers[0].keys.device)
    return [KeysValues(*(part.index_select(0, index) for part in layer)) for layer in layers]
