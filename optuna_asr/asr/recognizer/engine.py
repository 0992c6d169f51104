"""What a :class:`Recognizer` asks of each kind of model."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from optuna_asr.asr.frontend.sound import Sound
from optuna_asr.asr.recognizer.transcript import Transcript
from optuna_asr.errors import InputError


@dataclass(frozen=True)
class Item:
    """Audio to transcribe.

    Attributes:
        open: Returns the sound, given a folder for temporary files.
        id: Its id in a corpus, and ``text`` its reference there. Both only put a speaker's
            utterances in the order that scoring had them in.
    """

    open: Callable[[Path], Sound]
    id: str = ""
    text: str = ""


class Engine(Protocol):
    def transcribe(
        self, items: Iterable[Item], speakers: list[Hashable] | None
    ) -> Iterator[Transcript | InputError]:
        """Yield a result for each item, in order. ``speakers`` has a label for each."""
