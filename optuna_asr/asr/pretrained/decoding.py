"""The settings of a pretrained model's decoding."""

from dataclasses import dataclass, field

from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.pretrained.rescoring import LmWeights
from optuna_asr.asr.pretrained.word_lm import WordLm

BEAM = 5


@dataclass(frozen=True)
class Decoding:
    """How a pretrained model's words are found.

    Attributes:
        beam: How many readings the search follows.
        longest: Audio is cut at pauses into pieces of at most so many seconds.
        text_rules: How text is made into the words that are scored.
        lm: Helps to choose among the readings, with ``weights``.
    """

    beam: int
    longest: float
    text_rules: TextRules
    lm: WordLm | None = None
    weights: LmWeights = field(default_factory=LmWeights)
