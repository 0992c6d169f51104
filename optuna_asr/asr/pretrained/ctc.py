"""wav2vec 2.0, HuBERT, WavLM and MMS as a :class:`Network`, with letters as outputs."""

import itertools
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForCTC, Wav2Vec2CTCTokenizer, Wav2Vec2FeatureExtractor

from optuna_asr.asr.device import fused_attention_is_slow
from optuna_asr.asr.pretrained.alignment import boundaries
from optuna_asr.asr.pretrained.ctc_search import PrefixSearch
from optuna_asr.asr.pretrained.loading import load_model, load_part, save_parts
from optuna_asr.asr.pretrained.network import (
    RATE,
    Hypothesis,
    Network,
    States,
    TimedText,
)
from optuna_asr.asr.pretrained.word_lm import WordLm
from optuna_asr.asr.pretrained.writing import Writing
from optuna_asr.errors import InputError

_HEAD = ("lm_head.weight", "lm_head.bias")
_BLANK = "<pad>"
_UNKNOWN = "<unk>"
_SPACE = "|"
_SHORTEST = RATE // 10  # samples: the convolutions need some
_PREFIXES_A_BEAM = 8  # a prefix of letters costs far less than one of a decoder
_SPIKE_MARGIN = 2  # frames of a letter on either side of its spike
_UNSEEN_BIAS = -5.0  # of a letter that a trained head lacks


class Ctc(Network):
    """A CTC model.

    Args:
        folder: Holds the model.
        device: Where it runs.
        language: For MMS, the ISO 639-3 code of the adapter to load.
        has_head: Whether the folder has a trained output layer, and its alphabet.
        writing: If the output layer lacks one of these characters, it is fitted to them.
    """

    def __init__(
        self,
        folder: Path,
        device: str,
        language: str | None,
        has_head: bool,
        writing: Writing | None,
    ) -> None:
        may_lack = ("masked_spec_embed", *(() if has_head else _HEAD))
        self.model = load_model(AutoModelForCTC, folder, device, may_lack)
        with self.low_precision() as dtype:
            if fused_attention_is_slow(self.device, dtype):
                self.model.set_attn_implementation("eager")
        self._extractor = load_part(Wav2Vec2FeatureExtractor, folder)
        self._encoder = self.model.base_model.encoder
        self._norm_comes_last = self.model.config.do_stable_layer_norm
        self._symbols: list[str] = []
        self._blank = self.model.config.pad_token_id
        if has_head:
            self._read_alphabet(folder, language)
        self._writing = writing
        if writing and not {*writing.characters} <= {*self._symbols, _SPACE}:
            self._fit_head(writing)
        self._numbers = {symbol: i for i, symbol in enumerate(self._symbols) if symbol}
        self.layers = self._encoder.layers
        self.head = [self.model.lm_head]

    def _read_alphabet(self, folder: Path, language: str | None) -> None:
        tokenizer = self._tokenizer = load_part(Wav2Vec2CTCTokenizer, folder)
        if language and tokenizer.target_lang not in (None, language):
            try:
                tokenizer.set_target_lang(language)
                self.model.load_adapter(language, use_safetensors=True, local_files_only=True)
            except (OSError, ValueError):
                raise InputError(
                    f"--language {language}: this model has no adapter of that name. MMS takes "
                    "codes of three letters, such as eng. Leave it out to start from its default."
                ) from None
            self.model.to(self.device).requires_grad_(False)
        self._blank = tokenizer.pad_token_id
        outputs = range(self.model.lm_head.out_features)
        for token in tokenizer.convert_ids_to_tokens(list(outputs)):
            if token == tokenizer.word_delimiter_token:
                self._symbols.append(" ")
            else:
                self._symbols.append("" if token in tokenizer.all_special_tokens else token)

    def _fit_head(self, writing: Writing) -> None:
        """Give the model one output for each character, starting from that which it has."""
        old_rows = {symbol: i for i, symbol in enumerate(self._symbols) if symbol}
        in_our_case = str.upper if writing.capitals else str.lower
        known_letters = {in_our_case(symbol) for symbol in old_rows if symbol.isalpha()}
        letters = {*writing.characters, *(letter for letter in known_letters if len(letter) == 1)}
        symbols = ["", "", " ", *sorted(letters - {_SPACE})]

        old = self.model.lm_head
        weight = old.weight.new_zeros(len(symbols), old.in_features)
        bias = old.bias.new_full((len(symbols),), _UNSEEN_BIAS if old_rows else 0.0)
        for i, symbol in enumerate(symbols):
            row = old_rows.get(symbol, old_rows.get(symbol.swapcase()))
            if i == 0 and old_rows:
                row = self._blank
            if row is not None:
                weight[i] = old.weight[row]
                bias[i] = old.bias[row]
        old.weight = nn.Parameter(weight, requires_grad=False)
        old.bias = nn.Parameter(bias, requires_grad=False)
        old.out_features = len(symbols)
        self._symbols = symbols
        self._blank = 0
        self._tokenizer = _tokenizer_of([_BLANK, _UNKNOWN, _SPACE, *symbols[3:]])
        self.model.config.update({"vocab_size": len(symbols), "pad_token_id": 0})

    def embed(self, samples: np.ndarray, masks: np.random.Generator | None = None) -> Tensor:
        samples = np.pad(samples, (0, max(_SHORTEST - len(samples), 0)))
        values = self._extractor(samples, sampling_rate=RATE, return_tensors="pt")["input_values"]
        base = self.model.base_model
        projected = base.feature_projection(base.feature_extractor(values.to(self.device)).mT)
        x = projected[0] if isinstance(projected, tuple) else projected  # HuBERT's is no tuple
        x = x.float() + self._encoder.pos_conv_embed(x)
        return (x if self._norm_comes_last else self._encoder.layer_norm(x))[0]

    def through(self, layers: nn.ModuleList, states: States) -> States:
        x = states.vectors
        is_low = torch.is_autocast_enabled(x.device.type)
        log_mask = states.is_real.to(torch.bfloat16 if is_low else x.dtype).log()
        options: dict[str, Any] = {"attention_mask": log_mask[:, None, None]}
        if self.model.config.model_type == "wavlm":  # its layers share the first one's bias
            first_layer: Any = self.layers[0]
            bias = first_layer.attention.compute_bias(x.shape[1], x.shape[1])
            options = {"attention_mask": states.is_real, "position_bias": bias.repeat(len(x), 1, 1)}
        for layer in layers:
            output = layer(x, **options)
            x = output[0] if isinstance(output, tuple) else output
        return States(x, states.lengths)

    def _log_probs(self, top: Tensor) -> Tensor:
        normed = self._encoder.layer_norm(top) if self._norm_comes_last else top
        return self.model.lm_head(normed).float().log_softmax(-1)

    def tokens(self, text: str) -> tuple[int, ...]:
        if self._writing and self._writing.capitals:
            text = text.upper()
        return tuple(self._numbers[letter] for letter in text if letter in self._numbers)

    def can_learn(self, tokens: Sequence[int], frames: int) -> bool:
        repeats = sum(a == b for a, b in itertools.pairwise(tokens))  # each needs a blank between
        return len(tokens) + repeats <= frames

    def losses(self, top: States, targets: Sequence[Sequence[int]], noise: float = 0.0) -> Tensor:
        each = len(targets) // len(top.lengths)
        return functional.ctc_loss(
            self._log_probs(top.vectors).repeat_interleave(each, dim=0).transpose(0, 1),
            torch.tensor([t for tokens in targets for t in tokens], device=self.device).long(),
            input_lengths=top.lengths.repeat_interleave(each),
            target_lengths=torch.tensor([len(tokens) for tokens in targets]),
            blank=self._blank,
            reduction="none",
            zero_infinity=True,
        )

    @torch.no_grad()
    def prepare(self, top: Tensor) -> np.ndarray:
        return self._log_probs(top).cpu().numpy()

    def search(
        self, prepared: Sequence[np.ndarray], beam: int, lm: WordLm | None
    ) -> list[list[Hypothesis]]:
        search = PrefixSearch(self._symbols, self._blank, _PREFIXES_A_BEAM * beam, lm)
        return [
            [Hypothesis(self._text(tokens), tokens, score) for tokens, score in search(log_probs)]
            for log_probs in prepared
        ]

    def _text(self, tokens: Sequence[int]) -> str:
        return "".join(self._symbols[token] for token in tokens)

    def timed_text(self, prepared: np.ndarray, tokens: Sequence[int]) -> list[TimedText]:
        if not tokens:
            return []
        fit = np.exp(prepared[:, list(tokens)].T)
        spikes = [
            first + int(fit[i, first:end].argmax()) if end > first else first
            for i, (first, end) in enumerate(itertools.pairwise(boundaries(fit)))
        ]
        return [
            TimedText(
                self._symbols[token], max(spike - _SPIKE_MARGIN, 0), spike + 1 + _SPIKE_MARGIN
            )
            for token, spike in zip(tokens, spikes, strict=True)
        ]

    def save(self, folder: Path) -> None:
        save_parts([self.model, self._tokenizer, self._extractor], folder)


def _tokenizer_of(tokens: list[str]) -> Wav2Vec2CTCTokenizer:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as file:
        json.dump({token: i for i, token in enumerate(tokens)}, file)
        file.flush()
        return Wav2Vec2CTCTokenizer(
            file.name, bos_token=None, eos_token=None, unk_token=_UNKNOWN, pad_token=_BLANK
        )
