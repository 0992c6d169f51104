"""What a corpus lists, and what can be wrong with it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from optuna_asr.asr.data.text import MARKERS, SYMBOL, normalise

Source = Literal["file", "command", "lhotse"]


@dataclass(frozen=True)
class Utterance:
    """``audio`` is a path, a shell command or a Lhotse cut's JSON, as ``source`` says.

    ``where`` is the file and line that list it, and ``reserved`` are symbols found in its text.
    """

    id: str
    speaker: str
    words: tuple[str, ...]
    audio: str
    start: float = 0.0
    duration: float | None = None  # None: to the end of the file
    channel: int = 0
    source: Source = "file"
    where: str = field(default="", compare=False)
    reserved: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def listed(
        cls, where: str, name: str, speaker: str, text: str, audio: Path | str, **more: Any
    ) -> Self:
        """Make one from what a file says. Without a ``speaker``, it is the only one of its own."""
        tokens = normalise(text).split()
        inner = tokens[tokens[:1] == ["<S>"] : len(tokens) - (tokens[-1:] == ["</S>"])]
        reserved = [
            x for x in inner if x in MARKERS - {"<SIL>"} or (x[0] == "#" and SYMBOL.fullmatch(x))
        ]
        words = tuple(token for token in tokens if token not in MARKERS)
        name = re.sub(r"\s+", "_", name)
        return cls(
            name, speaker or name, words, str(audio), **more, where=where, reserved=(*reserved,)
        )


@dataclass(frozen=True)
class Finding:
    """A fault in a corpus. One that is ``fatal`` stops a study; others say what is done instead."""

    kind: str
    message: str
    fatal: bool = False


@dataclass(frozen=True)
class Layout:
    """What a corpus brings: ``parts`` has those of train, dev and test that it defines."""

    parts: dict[str, list[Utterance]]
    lexicon: Path | None = None
    lm: Path | None = None
    dev_speakers: Path | None = None
    test_speakers: Path | None = None
    findings: list[Finding] = field(default_factory=list)
