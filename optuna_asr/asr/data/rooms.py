"""Room impulse responses, measured or simulated, and which rooms are held out for evaluation."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import soundfile

from optuna_asr.asr.data.audio import RATE
from optuna_asr.asr.data.layouts.files import AUDIO_SUFFIXES
from optuna_asr.asr.data.tables import rows
from optuna_asr.asr.data.text import unreadable
from optuna_asr.asr.frontend.sound import resampled
from optuna_asr.asr.progress import tracked
from optuna_asr.errors import InputError

T = TypeVar("T")

# A larger collection is sampled evenly down to these sizes.
MAX_ROOMS = 100
MAX_RESPONSES = 10  # per room
MAX_SECONDS = 30  # per response
_HELD_OUT_ROOMS = 3  # as in the REVERB challenge
_EARLY_SAMPLES = RATE // 20  # 50 ms

# The simulated rooms. Lengths are in metres, and a size is length, width and height.
_RT60_SECONDS = np.linspace(0.2, 0.68, 9)  # time to decay by 60 dB, by Sabine's formula
_BASE_ROOM_SIZE = np.array([4.5, 4.5, 2.5])
_MIN_GROWTH = (3, 1, 1)  # added to the base size per second of RT60
_MAX_GROWTH = (7, 4, 2)
_MICROPHONE_DISTANCES = np.linspace(0.5, 2.0, 4)  # horizontally, from the source
_MICROPHONE_SLOPE = -0.2  # change in height per metre from the source
_SOURCE_HEIGHT = 1.5
_SOURCE_WALL_MARGIN = 2.1  # keeps the farthest microphone inside the room


@dataclass(frozen=True)
class Rooms:
    """Impulse response files, divided into training rooms and held-out rooms.

    Attributes:
        training: The responses of each training room.
        conditions: One response for each evaluation condition, such as "office-near".
    """

    training: dict[str, list[Path]]
    conditions: dict[str, Path]

    @classmethod
    def write(cls, responses: dict[str, list[np.ndarray]], folder: Path) -> Self:
        """Save each room's ``responses`` as WAV files in ``folder``, and hold some rooms out.

        The held-out rooms are spread from the driest to the most reverberant. Each gives two
        conditions, "near" and "far": its clearest and its least clear response. A room with a
        single response gives one.
        """
        mean_clarity = {room: np.mean([_clarity(h) for h in responses[room]]) for room in responses}
        driest_first = sorted(responses, key=lambda room: -mean_clarity[room])
        files: dict[str, list[Path]] = defaultdict(list)
        for i, room in enumerate(driest_first):
            clearest_first = sorted(responses[room], key=_clarity, reverse=True)
            for j, response in enumerate(clearest_first):
                path = folder / f"{i}-{j}.wav"
                _write_response(response, path)
                files[room].append(path)

        n_held_out = min(_HELD_OUT_ROOMS, len(driest_first) // 2)
        conditions = {}
        for room in _sample_evenly(driest_first, n_held_out):
            held_out = files.pop(room)
            if len(held_out) == 1:
                conditions[room] = held_out[0]
            else:
                conditions[f"{room}-near"] = held_out[0]
                conditions[f"{room}-far"] = held_out[-1]
        return cls(training=dict(files), conditions=conditions)


def _write_response(response: np.ndarray, path: Path) -> None:
    # Lhotse takes the highest sample for the direct sound, so the peak must be positive.
    peak = response[np.abs(response).argmax()]
    soundfile.write(path, response / peak, RATE, "FLOAT")


def _sample_evenly(items: Sequence[T], count: int) -> list[T]:
    """Return the middle item of each of ``count`` equal slices, or all items if there are fewer."""
    count = min(count, len(items))
    return [items[(2 * i + 1) * len(items) // (2 * count)] for i in range(count)]


def _clarity(response: np.ndarray) -> float:
    """Return the share of the energy that arrives within 50 ms of the direct sound (D50)."""
    cumulative_energy = np.cumsum(response**2)
    direct_sound = np.abs(response).argmax()
    early_energy = cumulative_energy[: direct_sound + _EARLY_SAMPLES][-1]
    return float(early_energy / cumulative_energy[-1])


def find_responses(root: Path) -> dict[str, list[Path]]:
    """List the impulse response files under ``root``, by room.

    A ``rirs.tsv`` or ``rirs.csv`` with the columns ``file`` and ``room`` says which room each file
    is from. Without one, each folder is a room.
    """
    if not root.is_dir():
        raise InputError(f"--rirs {root}: no such folder.")
    tables = [path for path in root.iterdir() if path.name.lower() in ("rirs.tsv", "rirs.csv")]
    if len(tables) > 1:
        raise InputError(f"--rirs {root} has two tables of rooms. Remove one.")
    rooms = _rooms_from_table(tables[0]) if tables else _rooms_from_folders(root)
    has_files_outside_a_room = "." in rooms
    if len(rooms) < 2 or has_files_outside_a_room:
        raise InputError(
            f"--rirs {root}: at least two rooms are needed, so that evaluation has one that "
            "training never heard. Put each room's responses in a folder of its own, or name "
            "them in rirs.tsv, with the columns file and room."
        )
    chosen = _sample_evenly(sorted(rooms), MAX_ROOMS)
    return {room: _sample_evenly(rooms[room], MAX_RESPONSES) for room in chosen}


def _rooms_from_folders(root: Path) -> dict[str, list[Path]]:
    rooms = defaultdict(list)
    for path in sorted(root.rglob("*")):
        if path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith("."):
            room = path.parent.relative_to(root).as_posix()
            rooms[room].append(path)
    return rooms


def _rooms_from_table(table: Path) -> dict[str, list[Path]]:
    room_of: dict[Path, str] = {}
    for number, row in rows(table, is_header={"file", "room"}.issubset, columns="file and room"):
        room = _normalise_room_name(row.get("room", ""))
        file_name = row.get("file", "")
        if not room or not file_name or "\0" in file_name:
            raise InputError(f"{table}:{number}: expected a file and its room.")
        file = table.parent / file_name.replace("\\", "/")
        if file in room_of and room_of[file] != room:
            raise InputError(f"{table}:{number}: {file_name} is already in {room_of[file]}.")
        room_of[file] = room
    rooms = defaultdict(list)
    for file in sorted(room_of):
        rooms[room_of[file]].append(file)
    return rooms


def _normalise_room_name(name: str) -> str:
    """Fold case and punctuation, so that two spellings of a room cannot be split apart."""
    name = unicodedata.normalize("NFKC", name).casefold().replace("\0", "")
    return re.sub(r"[\s_.,;:*-]+", "_", name).strip("_")


def read_response(path: Path) -> np.ndarray:
    """Read the first channel of an impulse response, resampled to ``RATE``."""
    try:
        with soundfile.SoundFile(path) as file:
            file_rate = file.samplerate
            if file.frames > MAX_SECONDS * file_rate:
                raise InputError(f"{path} lasts over {MAX_SECONDS} s: it is no impulse response.")
            samples = file.read(always_2d=True)[:, 0]
    except (soundfile.SoundFileError, OSError) as error:
        raise unreadable(path, error) from None
    if not samples.any() or not np.isfinite(samples).all():
        raise InputError(f"{path} is silent, or holds samples that are not finite numbers.")
    return resampled(samples, file_rate, RATE)


def simulate_responses() -> dict[str, list[np.ndarray]]:
    """Simulate the responses of nine box-shaped rooms, named by their RT60 in milliseconds."""
    rng = np.random.default_rng(0)  # not the study's seed: all studies share the same rooms
    return {f"rt{1000 * rt60:.0f}": _simulate_room(rt60, rng) for rt60 in tracked(_RT60_SECONDS)}


def _simulate_room(rt60: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Return a random room's response at each microphone distance, by the image method."""
    import pyroomacoustics as acoustics

    size = _BASE_ROOM_SIZE + rt60 * rng.uniform(_MIN_GROWTH, _MAX_GROWTH)
    absorption, max_order = acoustics.inverse_sabine(rt60, size)
    walls = acoustics.Material(absorption)
    room = acoustics.ShoeBox(size, RATE, materials=walls, max_order=max_order)

    source_xy = rng.uniform(_SOURCE_WALL_MARGIN, size[:2] - _SOURCE_WALL_MARGIN)
    source = np.append(source_xy, _SOURCE_HEIGHT)
    room.add_source(source)

    angles = rng.uniform(0, 2 * np.pi, len(_MICROPHONE_DISTANCES))
    directions = np.array([np.cos(angles), np.sin(angles), np.full(len(angles), _MICROPHONE_SLOPE)])
    room.add_microphone_array(source[:, None] + _MICROPHONE_DISTANCES * directions)

    room.compute_rir()
    return [by_source[0] for by_source in room.rir]
