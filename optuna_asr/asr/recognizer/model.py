"""All that recognition needs."""

from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.data.overlap import Fingerprints
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.decoder.decode import AcousticModel, Weights
from optuna_asr.asr.frontend.pipeline import Pipeline
from optuna_asr.asr.language.phone_graph import PhoneGraph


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
