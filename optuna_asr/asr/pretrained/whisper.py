"""Whisper as a :class:`Network`."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperTokenizer
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from optuna_asr.asr.pretrained import whisper_layers
from optuna_asr.asr.pretrained.alignment import boundaries
from optuna_asr.asr.pretrained.loading import load_model, load_part, save_parts
from optuna_asr.asr.pretrained.network import (
    FRAME_SHIFT,
    RATE,
    Hypothesis,
    Network,
    States,
    TimedText,
)
from optuna_asr.asr.pretrained.spelling import SPELLINGS
from optuna_asr.asr.pretrained.whisper_layers import STAND_INS, WINDOW, Audio, KeysValues
from optuna_asr.asr.pretrained.whisper_search import beam_search
from optuna_asr.asr.pretrained.word_lm import WordLm
from optuna_asr.asr.pretrained.writing import Writing
from optuna_asr.errors import InputError

_FRAME = round(FRAME_SHIFT * RATE)  # samples
_SILENT_FRAMES = 12  # at least, after the audio
_FRAME_MULTIPLE = 8  # oneDNN compiles a kernel for each new shape
_LANGUAGE_TOKEN = re.compile(r"<\|([a-z]{2,3})\|>")
_PROMPT_TOKENS = 4  # at most
_TOKENS_A_FRAME = 0.8  # at most: some scripts take several tokens for a letter
_SPARE_TOKENS = 8
# Whisper's own test for a window without speech (Radford and others, 2022, section 4.5).
_NO_SPEECH_PROBABILITY = 0.6
_UNSURE_LOG_PROBABILITY = -1.0
_PART_OF_A_CHARACTER = "\N{REPLACEMENT CHARACTER}"
_BAND_MASKS = 2
_WIDEST_BAND = 0.2  # of the spectrum


class Whisper(Network):
    """Whisper, which transcribes with no timestamp tokens.

    Args:
        folder: Holds the model.
        device: Where it runs.
        language: Its code or English name. With None, that of each utterance is detected.
        writing: What it has learnt, or is to learn, to write. With None it is the model as it
            comes: audio is padded to 30 s, and the symbols that its makers ban stay banned.
    """

    def __init__(
        self, folder: Path, device: str, language: str | None, writing: Writing | None
    ) -> None:
        self.model = load_model(WhisperForConditionalGeneration, folder, device)
        self._tokenizer = load_part(WhisperTokenizer, folder, clean_up_tokenization_spaces=False)
        self._extractor = load_part(WhisperFeatureExtractor, folder)
        self._encoder = self.model.model.encoder
        self._decoder = self.model.model.decoder
        self.layers = self._encoder.layers
        self.head = [self._encoder.layer_norm, self._decoder.layers, self._decoder.layer_norm]
        self._writing = writing
        self._spellings = folder / SPELLINGS

        self._special: dict[str, int] = self._tokenizer.get_added_vocab()
        if "<|notimestamps|>" not in self._special or len(self._tokenizer) <= len(self._special):
            raise InputError(f"The model in {folder} lacks its tokenizer's files.")
        self._end = self._special["<|endoftext|>"]
        self._start = self._special["<|startoftranscript|>"]
        self._no_timestamps = self._special["<|notimestamps|>"]
        self._languages: dict[str, int] = {}
        if getattr(self.model.generation_config, "is_multilingual", True):
            matches = map(_LANGUAGE_TOKEN.fullmatch, self._special)
            self._languages = {match[1]: self._special[match[0]] for match in matches if match}
        self.language = self._language_code(language)

    def _language_code(self, language: str | None) -> str | None:
        known = self._languages or ["en"]
        if language is None:
            return None if self._languages else "en"
        name = re.split("[-_]", language.lower())[0]  # en-US is en
        code = TO_LANGUAGE_CODE.get(name, name)
        if code not in known:
            raise InputError(
                f"--language {language}: this model knows only {', '.join(sorted(known))}. "
                "Leave it out to start from the one that sounds most like yours."
            )
        return code

    def embed(self, samples: np.ndarray, masks: np.random.Generator | None = None) -> Tensor:
        frames = len(samples) // _FRAME + _SILENT_FRAMES
        frames += -frames % _FRAME_MULTIPLE
        if self._writing is None or frames + STAND_INS >= WINDOW:
            frames = WINDOW
        with torch.autocast("cpu", enabled=False):
            extracted = self._extractor(samples, sampling_rate=RATE, max_length=frames * _FRAME)
        log_mel = torch.from_numpy(extracted["input_features"][0])
        if masks:
            _mask_bands(log_mel[:, : len(samples) // self._extractor.hop_length], masks)
        return whisper_layers.embed(self._encoder, log_mel.to(self.device))

    def through(self, layers: nn.ModuleList, states: States) -> States:
        return whisper_layers.encode(layers, states)

    def is_audio(self, states: States) -> Tensor:
        return States(states.vectors, states.lengths - STAND_INS).is_real

    def tokens(self, text: str) -> tuple[int, ...]:
        if self._writing and self._writing.capitals:
            text = text.lower()  # Whisper has seen few words in capitals
        if not text:
            return ()
        encoded = self._tokenizer(f" {text}", add_special_tokens=False, split_special_tokens=True)
        return tuple(encoded["input_ids"])

    def can_learn(self, tokens: Sequence[int], frames: int) -> bool:
        return len(tokens) < self._token_limit(frames)

    def _token_limit(self, frames: int) -> int:
        room = self.model.config.max_target_positions - _PROMPT_TOKENS
        return min(round(_TOKENS_A_FRAME * (frames - STAND_INS)) + _SPARE_TOKENS, room)

    def _prompt(self, language: str) -> list[int]:
        if not self._languages:
            return [self._start, self._no_timestamps]
        task = self._special["<|transcribe|>"]
        return [self._start, self._languages[language], task, self._no_timestamps]

    def losses(self, top: States, targets: Sequence[Sequence[int]], noise: float = 0.0) -> Tensor:
        assert self.language
        prompt = self._prompt(self.language)
        rows = [torch.tensor([*prompt, *tokens, self._end]) for tokens in targets]
        padded = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1).to(self.device)
        embedded = self._decoder.embed_tokens(padded[:, :-1].clamp(min=0))
        if noise:
            is_shown = torch.rand(embedded.shape[:2], device=self.device) >= noise
            is_shown[:, : len(prompt)] = True
            embedded = embedded * is_shown[:, :, None]
        audio = whisper_layers.audio_for_decoder(self.model.model, top)
        outputs = whisper_layers.decode(self._decoder, embedded, audio).outputs

        labels = padded[:, len(prompt) :]
        is_label = labels >= 0
        logits = self.model.proj_out(outputs[:, len(prompt) - 1 :][is_label])
        token_losses = functional.cross_entropy(logits.float(), labels[is_label], reduction="none")
        return token_losses.new_zeros(labels.shape).masked_scatter(is_label, token_losses).sum(1)

    @torch.no_grad()
    def prepare(self, top: Tensor) -> Audio:
        with self.low_precision():
            return whisper_layers.audio_for_decoder(self.model.model, States.of([top]))

    @torch.no_grad()
    def search(
        self, prepared: Sequence[Audio], beam: int, lm: WordLm | None
    ) -> list[list[Hypothesis]]:
        # The decoder runs in float32, so that a result does not depend on the rest of its batch.
        audio = _in_one_batch(prepared)
        first_token = self._after_start(audio)
        prompts = [self._prompt(language) for language in self._languages_of(first_token)]
        banned = [] if self._writing else self.model.generation_config.suppress_tokens or []
        found = beam_search(
            self._decoder,
            audio,
            torch.tensor(prompts, device=self.device),
            banned=torch.tensor([t for t in banned if t < self._end], device=self.device).long(),
            end=self._end,
            size=beam,
            limits=[self._token_limit(one.log_weights.shape[-1]) for one in prepared],
        )
        results = []
        no_speech = first_token[:, self._no_timestamps - 1].tolist()
        for readings, probability in zip(found, no_speech, strict=True):
            is_unsure = readings[0].score < _UNSURE_LOG_PROBABILITY * (len(readings[0].tokens) + 1)
            if probability > _NO_SPEECH_PROBABILITY and is_unsure:
                results.append([Hypothesis("", (), 0.0)])
            else:
                results.append([Hypothesis(self._text(t), t, score) for t, score in readings])
        return results

    def _after_start(self, audio: Audio) -> Tensor:
        """Return the probabilities of the first token, which is a language or "no speech"."""
        starts = torch.full((len(audio.log_weights), 1), self._start, device=self.device)
        decoded = whisper_layers.decode(self._decoder, self._decoder.embed_tokens(starts), audio)
        return self.model.proj_out(decoded.outputs[:, 0]).softmax(1)

    def _languages_of(self, first_token: Tensor) -> list[str]:
        if self.language:
            return [self.language] * len(first_token)
        codes = list(self._languages)
        likeliest = first_token[:, list(self._languages.values())].argmax(1)
        return [codes[i] for i in likeliest.tolist()]

    @torch.no_grad()
    def detect_language(self, utterances: Sequence[np.ndarray]) -> str:
        """Return the code of the language that some utterances are likeliest to have in common."""
        total = sum(
            self._after_start(_in_one_batch([self.prepare(self.encode(x, len(self.layers)))]))
            for x in utterances
        )
        assert isinstance(total, Tensor)
        return self._languages_of(total)[0]

    def _text(self, tokens: Sequence[int]) -> str:
        return self._in_corpus_case(" ".join(self._tokenizer.decode(list(tokens)).split()))

    def _in_corpus_case(self, text: str) -> str:
        return text.upper() if self._writing and self._writing.capitals else text

    @torch.no_grad()
    def timed_text(self, prepared: Audio, tokens: Sequence[int]) -> list[TimedText]:
        if not tokens:
            return []
        edges = boundaries(self._attention(_in_one_batch([prepared]), tokens))
        parts = []
        first = 0
        for end in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(list(tokens[first:end]))
            if end == len(tokens) or not text.endswith(_PART_OF_A_CHARACTER):
                parts.append(TimedText(self._in_corpus_case(text), edges[first], edges[end]))
                first = end
        return parts

    def _attention(self, audio: Audio, tokens: Sequence[int]) -> np.ndarray:
        """Return how much more than the others each token, and the end, attends to each frame."""
        prompt = self._prompt(self.language or self._languages_of(self._after_start(audio))[0])
        inputs = torch.tensor([[*prompt, *tokens]], device=self.device)
        decoded = whisper_layers.decode(self._decoder, self._decoder.embed_tokens(inputs), audio)
        heads = []
        for layer, chosen in self._alignment_heads().items():
            attention = self._decoder.layers[layer].encoder_attn
            keys = audio.layers[layer].keys[:, :, :-STAND_INS]
            scores = whisper_layers.attention_scores(attention, decoded.queries[layer], keys)
            heads.append(scores[0, chosen].softmax(2))
        weights = torch.cat(heads)
        deviation, mean = torch.std_mean(weights, dim=1, keepdim=True)
        standardised = (weights - mean) / (deviation + 1e-12)
        return standardised.mean(0)[len(prompt) - 1 :].cpu().numpy()

    def _alignment_heads(self) -> dict[int, list[int]]:
        """Return by layer the heads that follow the audio, or else all those of the upper half."""
        config = self.model.config
        heads: dict[int, list[int]] = {}
        for layer, head in getattr(self.model.generation_config, "alignment_heads", None) or ():
            if layer < config.decoder_layers:  # a distilled model may keep its teacher's list
                heads.setdefault(layer, []).append(head)
        upper_half = range(config.decoder_layers // 2, config.decoder_layers)
        return heads or {layer: list(range(config.decoder_attention_heads)) for layer in upper_half}

    def save(self, folder: Path) -> None:
        generation = self.model.generation_config
        if self._languages and self.language:
            generation.forced_decoder_ids = None
            generation.language = self.language
            generation.task = "transcribe"
        if self._writing:
            generation.suppress_tokens = [
                t for t in generation.suppress_tokens or () if t > self._end
            ]
            generation.begin_suppress_tokens = None
        save_parts([self.model, self._tokenizer, self._extractor], folder)
        if self._spellings.is_file():
            shutil.copyfile(self._spellings, folder / SPELLINGS)


def _mask_bands(log_mel: Tensor, rng: np.random.Generator) -> None:
    """Hide some bands, as SpecAugment does (Park and others, 2019)."""
    bins = len(log_mel)
    mean = log_mel.mean()
    for _ in range(_BAND_MASKS):
        width = rng.integers(round(_WIDEST_BAND * bins) + 1)
        first = rng.integers(bins - width + 1)
        log_mel[first : first + width] = mean


def _in_one_batch(utterances: Sequence[Audio]) -> Audio:
    """Join single utterances, in float32."""
    frames = max(one.log_weights.shape[-1] for one in utterances)

    def joined(parts: Sequence[Tensor]) -> Tensor:
        _, heads, _, size = parts[0].shape
        batch = torch.zeros(len(parts), heads, frames, size, device=parts[0].device)
        for row, part in zip(batch, parts, strict=True):
            row[:, : part.shape[2]] = part[0]
        return batch

    layers: list[Any] = list(zip(*(one.layers for one in utterances), strict=True))
    weights = [one.log_weights.flatten() for one in utterances]
    padded = nn.utils.rnn.pad_sequence(weights, batch_first=True, padding_value=-np.inf)
    return Audio(
        layers=[KeysValues(*map(joined, zip(*layer, strict=True))) for layer in layers],
        log_weights=padded[:, None, None],
    )
