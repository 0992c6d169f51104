"""Putting cuts into rooms. Lhotse convolves them when their audio is read."""

import functools
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from optuna_asr.asr.data.audio import RATE, open_audio
from optuna_asr.asr.data.cuts import recording
from optuna_asr.asr.data.rooms import Rooms
from optuna_asr.asr.data.transforms import at_rate

if TYPE_CHECKING:
    from lhotse import CutSet, MonoCut, Recording

_SESSION_SECONDS = 120  # of a speaker at one position: enough to adapt to both


@dataclass(frozen=True)
class TrainingRooms:
    """Puts each cut in one room. Each session of a speaker goes to the next, anywhere in it."""

    rooms: Rooms

    def __call__(self, cuts: "CutSet") -> "CutSet":
        from lhotse import CutSet

        rng = np.random.default_rng(0)
        rooms = list(self.rooms.training.values())
        seconds_of: dict[str, float] = defaultdict(float)
        response_of: dict[tuple[str, int], Path] = {}
        reverberant = []
        for cut in cuts:
            speaker = cut.supervisions[0].speaker
            session = int(seconds_of[speaker] // _SESSION_SECONDS)
            seconds_of[speaker] += cut.duration
            if (speaker, session) not in response_of:
                room = rooms[len(response_of) % len(rooms)]
                response_of[speaker, session] = room[rng.integers(len(room))]
            reverberant.append(_in_room(cut, f"session{session}", response_of[speaker, session]))
        return CutSet.from_cuts(reverberant)


@dataclass(frozen=True)
class HeldOutRooms:
    """Puts each cut in every held-out condition, so that those differ in nothing else."""

    rooms: Rooms

    def __call__(self, cuts: "CutSet") -> "CutSet":
        from lhotse import CutSet

        return CutSet.from_cuts(
            _in_room(cut, condition, response)
            for cut in cuts
            for condition, response in self.rooms.conditions.items()
        )


def _in_room(cut: "MonoCut", condition: str, response: Path) -> "MonoCut":
    """Return the cut as the utterance ``ID@CONDITION``.

    A speaker in another place is another speaker to normalise and to adapt to.
    """
    suffix = "@" + "_".join(condition.split())
    reverberant = at_rate(cut, RATE).reverb_rir(_response(response), affix_id=False)
    (supervision,) = reverberant.supervisions
    utterance = supervision.id + suffix
    supervision = replace(
        supervision,
        id=utterance,
        speaker=supervision.speaker + suffix,
        custom=supervision.custom | {"utterance": utterance, "condition": condition},
    )
    return replace(reverberant, id=utterance, supervisions=[supervision])


@functools.cache
def _response(path: Path) -> "Recording":
    return recording(open_audio(str(path), "file", rendered=path))


def dry_utterance(utterance: str) -> str:
    """Return the id that an utterance had before it was put in a room."""
    return utterance.rpartition("@")[0]
