"""Whisper's forward pass on transformers' modules, for audio that is not padded to 30 s.

Whisper was trained on windows of 30 s, and loops or invents words if the silence that fills a
window is left out. Yet those frames are all alike, but for their positions. A few of them, evenly
spread, therefore stand in for all: each counts in attention as often as the frames that it
replaces. transformers' own forward pass has no place for such a weight.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from optuna_asr.asr.device import fused_attention_is_slow
from optuna_asr.asr.pretrained.network import States

STAND_INS = 24  # they are the last frames of each utterance
WINDOW = 1500  # frames


class KeysValues(NamedTuple):
    """What attention reads. Both are ``[batch, heads, positions, size]``."""

    keys: Tensor
    values: Tensor


class Audio(NamedTuple):
    """What the decoder reads of some utterances: each layer's keys and values, and weights."""

    layers: list[KeysValues]
    log_weights: Tensor


def embed(encoder: Any, log_mel: Tensor) -> Tensor:
    """Return the first layer's input. ``[bins, frames]`` must fill a window or end in silence."""
    frames = functional.gelu(encoder.conv1(log_mel))
    frames = functional.gelu(encoder.conv2(frames)).T
    positions = encoder.embed_positions.weight
    if len(frames) == WINDOW:
        return frames + positions
    spacing = (WINDOW - len(frames)) / STAND_INS
    stand_ins = len(frames) + spacing * (torch.arange(STAND_INS, device=frames.device) + 0.5)
    silence = frames[-2]  # the last frame has the convolutions' own padding in view
    own = torch.cat([frames[:-1], silence[None]]) + positions[: len(frames)]
    return torch.cat([own, silence + positions[stand_ins.long()]])


def log_weights(states: States) -> Tensor:
    """Return the log of how often each frame counts, as ``[batch, 1, 1, frames]``."""
    own_frames = states.lengths[:, None] - STAND_INS
    frames = torch.arange(states.vectors.shape[1], device=own_frames.device)
    weights = torch.where(frames < own_frames, 1.0, (WINDOW - own_frames) / STAND_INS)
    return (weights * states.is_real).log()[:, None, None]


def encode(layers: Iterable[Any], states: States) -> States:
    weights = log_weights(states)
    x = states.vectors
    for layer in layers:
        normed = layer.self_attn_layer_norm(x)
        x = x + _attend(layer.self_attn, normed, _keys_values(layer.self_attn, normed), weights)
        x = x + _feed_forward(layer, x)
    return States(x, states.lengths)


def audio_for_decoder(model: Any, top: States) -> Audio:
    normed = model.encoder.layer_norm(top.vectors)
    layers = [_keys_values(layer.encoder_attn, normed) for layer in model.decoder.layers]
    return Audio(layers, log_weights(top))


class Decoded(NamedTuple):
    """What the decoder made of some tokens.

    Attributes:
        outputs: ``[rows, tokens, width]``, from which each next token is predicted.
        past: Each layer's keys and values for all the tokens so far.
        queries: Each layer's input to its attention over the audio.
    """

    outputs: Tensor
    past: list[KeysValues]
    queries: list[Tensor]


def decode(
    decoder: Any,
    embedded: Tensor,
    audio: Audio,
    past: Sequence[KeysValues] = (),
    counts: Sequence[int] = (),
) -> Decoded:
    """Run the decoder on the first tokens, or on one more after the ``past`` ones.

    ``embedded`` is ``[rows, tokens, width]``. The utterances of ``audio`` have those rows in turn:
    as many as ``counts`` says, or else all the same number.
    """
    rows, length, width = embedded.shape
    utterances = len(audio.log_weights)
    counts = counts or [rows // utterances] * utterances
    # The rows of one utterance share its keys and values, so they are laid side by side.
    most = max(counts)
    places = [i * most + row for i, count in enumerate(counts) for row in range(count)]
    index = torch.tensor(places, device=embedded.device)
    first = past[0].keys.shape[2] if past else 0
    x = embedded + decoder.embed_positions.weight[first : first + length]
    present = []
    queries = []
    for i, layer in enumerate(decoder.layers):
        normed = layer.self_attn_layer_norm(x)
        seen = _keys_values(layer.self_attn, normed)
        if past:
            seen = KeysValues(*(torch.cat(pair, dim=2) for pair in zip(past[i], seen, strict=True)))
        present.append(seen)
        x = x + _attend(layer.self_attn, normed, seen, causal=not past)

        normed = layer.encoder_attn_layer_norm(x)
        query = normed.new_zeros(utterances * most, length, width).index_copy(0, index, normed)
        query = query.view(utterances, most * length, width)
        queries.append(query)
        heard = _attend(layer.encoder_attn, query, audio.layers[i], audio.log_weights)
        x = x + heard.view(-1, length, width).index_select(0, index)
        x = x + _feed_forward(layer, x)
    return Decoded(decoder.layer_norm(x), present, queries)


def attention_scores(attention: Any, query: Tensor, keys: Tensor) -> Tensor:
    """Return ``[batch, heads, queries, keys]``, before the softmax."""
    heads = _split_heads(attention, attention.q_proj(query))
    return (heads * attention.head_dim**-0.5) @ keys.transpose(2, 3)


def _split_heads(attention: Any, x: Tensor) -> Tensor:
    return x.unflatten(2, (attention.num_heads, attention.head_dim)).transpose(1, 2)


def _keys_values(attention: Any, x: Tensor) -> KeysValues:
    keys = _split_heads(attention, attention.k_proj(x))
    values = _split_heads(attention, attention.v_proj(x))
    return KeysValues(keys, values)


def _attend(
    attention: Any, x: Tensor, to: KeysValues, bias: Tensor | None = None, causal: bool = False
) -> Tensor:
    if bias is not None and fused_attention_is_slow(x.device, to.keys.dtype):
        scores = attention_scores(attention, x, to.keys).add_(bias.to(to.keys.dtype))
        mixed = scores.softmax(3) @ to.values
    else:
        query = _split_heads(attention, attention.q_proj(x))
        mixed = functional.scaled_dot_product_attention(
            query, to.keys, to.values, attn_mask=bias, is_causal=causal
        )
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))


def _feed_forward(layer: Any, x: Tensor) -> Tensor:
    return layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
