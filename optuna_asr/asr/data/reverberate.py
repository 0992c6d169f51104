"""Putting a manifest's cuts into rooms. Lhotse convolves them when their audio is read."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from lhotse import CutSet, MonoCut
from lhotse.utils import fastcopy

from optuna_asr.asr.data.audio import open_audio
from optuna_asr.asr.data.features import RATE
from optuna_asr.asr.data.manifests import recording
from optuna_asr.asr.data.rooms import Rooms

_SESSION = 120  # seconds of a speaker at one position: enough to adapt to both

# Given a cut, yields the name of each place where it is heard, and that place's response.
Placement = Callable[[MonoCut], Iterable[tuple[str, Path]]]


def for_training(source: Path, rooms: Rooms, target: Path) -> None:
    """Write each cut once. Each session of a speaker goes to the next room, anywhere in it."""
    rng, responses = np.random.default_rng(0), list(rooms.training.values())
    spoken: Counter[str] = Counter()
    sessions: dict[tuple[str, int], Path] = {}

    def place(cut: MonoCut) -> Iterable[tuple[str, Path]]:
        speaker = cut.supervisions[0].speaker
        session = speaker, int(spoken[speaker] // _SESSION)
        spoken[speaker] += cut.duration
        if session not in sessions:
            room = responses[len(sessions) % len(responses)]
            sessions[session] = room[rng.integers(len(room))]
        yield f"session{session[1]}", sessions[session]

    _write(source, place, target)


def for_evaluation(source: Path, rooms: Rooms, target: Path) -> None:
    """Write each cut in every held-out condition, so that they differ in nothing else."""
    _write(source, lambda cut: rooms.conditions.items(), target)


def _write(source: Path, place: Placement, target: Path) -> None:
    response = functools.cache(lambda path: recording(open_audio(str(path), "file", path)))
    with CutSet.open_writer(target) as writer:
        for cut in CutSet.from_jsonl_lazy(source):
            dry = cut if cut.sampling_rate == RATE else cut.resample(RATE)
            (said,) = dry.supervisions
            for name, path in place(cut):
                # A speaker in another place is another speaker to normalise and adapt to.
                tag = "@" + "_".join(name.split())
                wet = fastcopy(
                    dry.reverb_rir(response(path), affix_id=False),
                    id=cut.id + tag,
                    supervisions=[fastcopy(said, id=said.id + tag, speaker=said.speaker + tag)],
                    custom={"condition": name},
                )
                writer.write(wet)
