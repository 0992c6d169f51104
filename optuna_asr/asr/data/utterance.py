"""The types that corpus readers return: utterances, layouts and findings."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from optuna_asr.asr.data.text import MARKERS, SYMBOL, normalise

Source = Literal["file", "command", "lhotse"]

_RESERVED_MARKERS = MARKERS - {"<SIL>"}  # a transcript may mark silence anywhere


@dataclass(frozen=True)
class Utterance:
    """One transcribed segment of a recording, as the corpus lists it.

    Attributes:
        words: The normalised transcript, without markers such as ``<S>`` and ``<SIL>``.
        audio: A path, a shell command or a Lhotse cut's JSON, as ``source`` says. It is empty if
            the corpus lists no audio.
        start: Seconds from the start of the recording.
        duration: Seconds, or None to run to the end of the recording.
        channel: The recording's channel, from 0.
        condition: A name for its acoustics, by which an evaluation is broken down.
        where: The file and line that list the utterance, for messages.
        reserved: Symbols such as ``<EPS>`` and ``#0`` that the transcript should not have held.
        written: The transcript as the corpus writes it.
    """

    id: str
    speaker: str
    words: tuple[str, ...]
    audio: str
    start: float = 0.0
    duration: float | None = None
    channel: int = 0
    source: Source = "file"
    condition: str = field(default="", compare=False)
    where: str = field(default="", compare=False)
    reserved: tuple[str, ...] = field(default=(), compare=False)
    written: str = field(default="", compare=False)

    @classmethod
    def listed(
        cls,
        where: str,
        name: str,
        speaker: str,
        text: str,
        audio: Path | str,
        *,
        start: float = 0.0,
        duration: float | None = None,
        channel: int = 0,
        source: Source = "file",
        condition: str = "",
    ) -> Self:
        """Build an utterance from an entry in a corpus's listing.

        Args:
            name: The utterance's id. White space in it becomes underscores.
            speaker: The speaker's id. If it is empty, the utterance's id is used.
            text: The transcript as written, before normalisation.

        The other arguments are stored in the attributes of the same names.
        """
        tokens = normalise(text).split()
        utterance_id = re.sub(r"\s+", "_", name)
        return cls(
            id=utterance_id,
            speaker=speaker or utterance_id,
            words=tuple(token for token in tokens if token not in MARKERS),
            audio=str(audio),
            start=start,
            duration=duration,
            channel=channel,
            source=source,
            condition=condition,
            where=where,
            reserved=_reserved_symbols(tokens),
            written=text,
        )


def _reserved_symbols(tokens: list[str]) -> tuple[str, ...]:
    """Return a transcript's reserved symbols, except a leading ``<S>`` and a trailing ``</S>``."""
    if tokens and tokens[0] == "<S>":
        tokens = tokens[1:]
    if tokens and tokens[-1] == "</S>":
        tokens = tokens[:-1]
    return tuple(
        token
        for token in tokens
        # Testing the first character spares nearly every word the regular expression.
        if token in _RESERVED_MARKERS or (token[0] == "#" and SYMBOL.fullmatch(token))
    )


@dataclass(frozen=True)
class Finding:
    """A fault in a corpus.

    A ``fatal`` one stops a study. The message of any other says how the fault is worked around.
    """

    kind: str
    message: str
    fatal: bool = False


@dataclass(frozen=True)
class Layout:
    """The contents of a corpus on disk: its utterances, and any lexicon, LM and speaker lists.

    Attributes:
        parts: The utterances of "train", "dev" and "test". A split that the corpus does not
            define is absent.
        findings: The faults noticed while reading it.
    """

    parts: dict[str, list[Utterance]]
    lexicon: Path | None = None
    lm: Path | None = None
    dev_speakers: Path | None = None
    test_speakers: Path | None = None
    findings: list[Finding] = field(default_factory=list)
