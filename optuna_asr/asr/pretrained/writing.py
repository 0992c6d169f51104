"""How a corpus writes its transcripts, which a fine-tuned model learns to follow."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

# A corpus is in capitals if, of its transcripts that have case, a lower share has a small letter.
_MIXED_SHARE = 0.05


@dataclass(frozen=True)
class Writing:
    """What a fine-tuned model writes.

    Attributes:
        capitals: The corpus is written in capitals alone.
        characters: All that its training text has, but the space.
    """

    capitals: bool
    characters: str

    @classmethod
    def unknown(cls) -> Self:
        """Stands in where only the encoder is of interest, and need not be padded to 30 s."""
        return cls(capitals=False, characters="")

    @classmethod
    def of(cls, texts: Collection[str]) -> Self:
        with_small_letters = sum(text != text.upper() for text in texts)
        with_case = sum(text.lower() != text.upper() for text in texts)
        capitals = with_small_letters < _MIXED_SHARE * with_case
        characters = {c for text in texts for c in (text.upper() if capitals else text)}
        return cls(capitals, "".join(sorted(characters - {" "})))
