"""What the user said about the data. A recipe's corpus type interprets it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Speakers = Literal["file", "corpus"]
SPLIT_VERSION = 2


@dataclass(frozen=True)
class CorpusOptions:
    """The command line's options of the same names.

    Attributes:
        speakers: Which audio may be treated as one speaker's: each file alone, or all that the
            corpus lists under one speaker. None leaves the choice to the recipe.
        split_version: The rule by which dev and test are drawn, if the corpus has none.
        model: The pretrained model to start from, and ``language`` the one that it is told of.
        lm_text: Sentences from which, with the training text, the LM is estimated.
    """

    corpus: str = "demo"
    lexicon: Path | None = None
    lm: Path | None = None
    dev_speakers: Path | None = None
    test_speakers: Path | None = None
    rirs: Path | None = None
    keep_punctuation: bool = False
    allow_commands: bool = False
    speakers: Speakers | None = None
    split_version: int = SPLIT_VERSION
    model: str | None = None
    language: str | None = None
    lm_text: Path | None = None
