"""Room impulse responses, measured or simulated, and which rooms are kept for evaluation."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import soundfile
from scipy import signal

from optuna_asr.asr.data.features import RATE
from optuna_asr.asr.data.layouts.files import AUDIO_SUFFIXES
from optuna_asr.asr.data.tables import rows
from optuna_asr.asr.data.text import unreadable
from optuna_asr.errors import InputError

T = TypeVar("T")
MAX_ROOMS, MAX_RESPONSES = 100, 10  # of a larger collection, an even sample is used
MAX_SECONDS = 30
_HELD_OUT = 3  # rooms, as in the REVERB challenge


@dataclass(frozen=True)
class Rooms:
    """Responses by room for ``training``, and one for each of the held-out ``conditions``."""

    training: dict[str, list[Path]]
    conditions: dict[str, Path]

    @classmethod
    def write(cls, responses: dict[str, list[np.ndarray]], folder: Path) -> Self:
        """Hold out rooms from dry to live, each at its clearest and its least clear position."""
        names = sorted(responses, key=lambda room: -np.mean([_clarity(h) for h in responses[room]]))
        paths: dict[str, list[Path]] = defaultdict(list)
        for i, room in enumerate(names):
            for j, response in enumerate(sorted(responses[room], key=_clarity, reverse=True)):
                paths[room].append(folder / f"{i}-{j}.wav")
                # Lhotse takes the highest sample for the direct sound, whatever the polarity.
                peak = response[np.abs(response).argmax()]
                soundfile.write(paths[room][-1], response / peak, RATE, "FLOAT")
        conditions = {}
        for room in _evenly(names, min(_HELD_OUT, len(names) // 2)):
            near, *others = paths.pop(room)
            ends = {f"{room}-near": near, f"{room}-far": others[-1]} if others else {room: near}
            conditions.update(ends)
        return cls(dict(paths), conditions)


def _evenly(items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[(2 * i + 1) * len(items) // (2 * count)] for i in range(count)]


def _clarity(response: np.ndarray) -> float:
    """Return the share of the energy that arrives within 50 ms of the direct sound."""
    energy = np.cumsum(response**2)
    return float(energy[: np.abs(response).argmax() + RATE // 20][-1] / energy[-1])


def find_responses(root: Path) -> dict[str, list[Path]]:
    """List each room's files: by a table of ``file`` and ``room``, or else by folder."""
    if not root.is_dir():
        raise InputError(f"--rirs {root}: no such folder.")
    tables = [path for path in root.iterdir() if path.name.lower() in ("rirs.tsv", "rirs.csv")]
    if len(tables) > 1:
        raise InputError(f"--rirs {root} has two tables of rooms. Remove one.")
    rooms: dict[str, list[Path]] = defaultdict(list)
    if tables:
        rooms = _read_table(tables[0])
    else:
        for path in sorted(root.rglob("*")):
            if path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith("."):
                rooms[path.parent.relative_to(root).as_posix()].append(path)
    if len(rooms) < 2 or "." in rooms:
        raise InputError(
            f"--rirs {root}: at least two rooms are needed, so that evaluation has one that "
            "training never heard. Put each room's responses in a folder of its own, or name "
            "them in rirs.tsv, with the columns file and room."
        )
    return {room: _evenly(rooms[room], MAX_RESPONSES) for room in _evenly(sorted(rooms), MAX_ROOMS)}


def _read_table(path: Path) -> dict[str, list[Path]]:
    room_of: dict[Path, str] = {}
    for number, row in rows(path, {"file", "room"}.issubset, "file and room"):
        # Two spellings of one room must not land on both sides of the split.
        spelled = unicodedata.normalize("NFKC", row.get("room", "")).casefold()
        room = re.sub(r"[\s_.,;:*-]+", "_", spelled.replace("\0", "")).strip("_")
        if not (room and row.get("file")) or "\0" in row["file"]:
            raise InputError(f"{path}:{number}: expected a file and its room.")
        file = path.parent / row["file"].replace("\\", "/")
        if room_of.setdefault(file, room) != room:
            raise InputError(f"{path}:{number}: {row['file']} is already in {room_of[file]}.")
    rooms = defaultdict(list)
    for file in sorted(room_of):
        rooms[room_of[file]].append(file)
    return rooms


def read_response(path: Path) -> np.ndarray:
    """Return the first channel at the engine's rate."""
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames > MAX_SECONDS * file.samplerate:
                raise InputError(f"{path} lasts over {MAX_SECONDS} s: it is no impulse response.")
            samples, rate = file.read(always_2d=True)[:, 0], file.samplerate
    except (soundfile.SoundFileError, OSError) as error:
        raise unreadable(path, error) from None
    if not samples.any() or not np.isfinite(samples).all():
        raise InputError(f"{path} is silent, or holds samples that are not finite numbers.")
    common = math.gcd(rate, RATE)
    return signal.resample_poly(samples, RATE // common, rate // common)


def simulate_responses() -> dict[str, list[np.ndarray]]:
    """Return nine box-shaped rooms, by the image method, heard from 0.5 m to 2 m away."""
    import pyroomacoustics as acoustics

    rng, rooms = np.random.default_rng(0), {}
    distances = np.linspace(0.5, 2.0, 4)
    for decay in np.linspace(0.2, 0.68, 9):  # seconds to fall by 60 dB, by Sabine's formula
        size = np.array([4.5, 4.5, 2.5]) + decay * rng.uniform([3, 1, 1], [7, 4, 2])
        absorption, order = acoustics.inverse_sabine(decay, size)
        room = acoustics.ShoeBox(
            size, RATE, materials=acoustics.Material(absorption), max_order=order
        )
        source = np.append(rng.uniform(2.1, size[:2] - 2.1), 1.5)
        angles = rng.uniform(0, 2 * np.pi, len(distances))
        directions = np.array([np.cos(angles), np.sin(angles), np.full(len(angles), -0.2)])
        room.add_source(source)
        room.add_microphone_array(source[:, None] + distances * directions)
        room.compute_rir()
        rooms[f"rt{1000 * decay:.0f}"] = [responses[0] for responses in room.rir]
    return rooms
