"""All that recognition needs."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from optuna_asr.asr.data.overlap import Fingerprints
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.decoder.decode import AcousticModel, Weights
from optuna_asr.asr.frontend.pipeline import Pipeline
from optuna_asr.asr.language.phone_graph import PhoneGraph
from optuna_asr.asr.pretrained.checkpoint import Checkpoint
from optuna_asr.asr.pretrained.decoding import BEAM, Decoding
from optuna_asr.asr.pretrained.network import LONGEST_SECONDS
from optuna_asr.asr.pretrained.source import ModelSource
from optuna_asr.asr.pretrained.spelling import Words
from optuna_asr.errors import InputError


@dataclass(frozen=True)
class Language:
    """What can be said, and how it is searched for.

    Attributes:
        words: Spells the graph's outputs.
        graph: The lexicon and the LM, compiled.
        right_context: Whether the graph's labels know the next phone.
        weights: The LM weight and the word penalty that dev chose.
        beam: Of the search.
        text_rules: How the corpus's transcripts were made into words.
    """

    words: list[str]
    graph: PhoneGraph
    right_context: bool
    weights: Weights
    beam: float
    text_rules: TextRules


@dataclass(frozen=True)
class Model:
    """An exported model.

    Attributes:
        front_end: The steps from audio to features.
        acoustic_model: Scores those features.
        phones: The name of each phone that the acoustic model and the graph number.
        language: The graph and its settings.
        by_speaker: Whether it was trained with each speaker's audio pooled, and is best used so.
        seen_audio: The audio of ``train`` and of ``dev``.
        probe: If the front end has parts of the recipe's own, its features of a fixed signal.

    A model of format 1 has no ``phones`` and no ``seen_audio``.
    """

    front_end: Pipeline
    acoustic_model: AcousticModel
    phones: list[str]
    language: Language
    by_speaker: bool
    seen_audio: dict[str, Fingerprints]
    probe: np.ndarray | None = None

    @property
    def text_rules(self) -> TextRules:
        return self.language.text_rules

    @property
    def vocabulary(self) -> set[str] | None:
        """The words that it can write."""
        return set(self.language.words)

    def scored_words(self, text: str, reference: Words) -> Words:
        """Return the words of a transcript that are set against its ``reference``."""
        return tuple(text.split())


@dataclass(frozen=True)
class PretrainedModel:
    """A pretrained model, fine-tuned or as it comes. Its other members are :class:`Model`'s.

    Attributes:
        source: Its weights, its language and what it writes.
        decoding: How its words are found.
        seen_audio: The audio of ``train`` and of ``dev``, if it was fine-tuned.
    """

    source: ModelSource
    decoding: Decoding
    seen_audio: dict[str, Fingerprints]
    by_speaker: ClassVar[bool] = False
    vocabulary: ClassVar[None] = None

    @classmethod
    def as_it_comes(cls, name: str, language: str | None) -> Self:
        checkpoint = Checkpoint.find(name, language)
        if not checkpoint.transcribes:
            raise InputError(
                f"{name} has no output layer, and cannot transcribe until `optuna-asr tune "
                "pretrained` has trained one."
            )
        decoding = Decoding(BEAM, LONGEST_SECONDS, TextRules(by_character=True))
        return cls(ModelSource(checkpoint, language), decoding, seen_audio={})

    @property
    def text_rules(self) -> TextRules:
        return self.decoding.text_rules

    def scored_words(self, text: str, reference: Words) -> Words:
        return self._respelled(self.text_rules.words_of(text), reference)

    @functools.cached_property
    def _respelled(self) -> Callable[[Words, Words], Words]:
        return self.source.respeller()
