"""How a corpus writes its transcripts, which a fine-tuned model learns to follow."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

# Below this share of transcripts with a small letter, a corpus counts as written in capitals.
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
        capitals = with_small_letters < _MIXED_SHARE * len(texts)
        characters = {c for text in texts for c in (text.upper() if capitals else text)}
        return cls(capitals, "".join(sorted(characters - {" "})))
