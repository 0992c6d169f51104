"""Transcribing audio with an exported model."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from optuna_asr.asr.data import manifests
from optuna_asr.asr.data.audio import open_audio
from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.data.utterance import Utterance
from optuna_asr.asr.decode import lattices
from optuna_asr.asr.device import check_device
from optuna_asr.asr.nnet.network import STRIDE
from optuna_asr.asr.recognizer.bundle import Bundle
from optuna_asr.asr.recognizer.pieces import pieces
from optuna_asr.asr.recognizer.transcript import Transcript, Word, word_frames
from optuna_asr.errors import InputError

_TOGETHER = 1800.0  # seconds of speech, in whole speakers, after which results are handed over

AudioPath = str | os.PathLike[str]


class Recognizer:
    """Normalisation and adaptation are by speaker, so the more of one it hears at once the better.

    Example:
        >>> Recognizer.load("models/mgb-ng-demo").transcribe("call.wav").text  # doctest: +SKIP
    """

    def __init__(self, bundle: Bundle, device: str = "cpu") -> None:
        check_device(device)
        self._bundle, self._device = bundle, device

    @classmethod
    def load(cls, folder: AudioPath, device: str = "cpu") -> Self:
        return cls(Bundle.load(Path(folder)), device)

    def transcribe(self, audio: AudioPath | np.ndarray, rate: int | None = None) -> Transcript:
        """Transcribe a file, or ``[samples]`` or ``[samples, channels]`` at ``rate``.

        Floating-point samples lie within ±1. The first channel is used.
        """
        if not isinstance(audio, np.ndarray):
            return next(self.transcribe_all([audio]))
        if not rate or audio.ndim not in (1, 2) or audio.dtype.kind not in "fi":
            raise InputError("An array of samples needs its rate, and one or two dimensions.")
        if audio.ndim == 2 and audio.shape[1] > audio.shape[0]:
            raise InputError(
                f"Samples of shape {audio.shape} have their channels first. Transpose."
            )
        full_scale = 1 if audio.dtype.kind == "f" else np.iinfo(audio.dtype).max + 1.0
        with tempfile.NamedTemporaryFile(suffix=".w64") as file:
            soundfile.write(file.name, audio / full_scale, rate, "FLOAT")
            return self.transcribe(file.name)

    def transcribe_all(
        self, paths: Sequence[AudioPath], speakers: Sequence[Hashable] | None = None
    ) -> Iterator[Transcript]:
        """Yield each file's transcript. By default, the files of one folder are one speaker's."""
        speakers = (
            [Path(path).absolute().parent for path in paths] if speakers is None else speakers
        )
        with tempfile.TemporaryDirectory() as scratch:
            segments = []
            for i, (path, speaker) in enumerate(zip(paths, speakers, strict=True)):
                audio = open_audio(os.fspath(path), "file", Path(scratch, f"{i}.wav"))
                heard = Utterance(str(i), repr(speaker), (), audio.path)
                segments.append(Segment(heard, audio, audio.seconds, False))
            yield from self.transcribe_segments(segments, find_sound=True)

    def transcribe_segments(
        self, segments: Sequence[Segment], find_sound: bool = False
    ) -> Iterator[Transcript]:
        """Yield each one's transcript. With ``find_sound``, long silences are passed over."""
        by_speaker: dict[str, dict[int, Segment]] = defaultdict(dict)
        for i, segment in enumerate(segments):
            by_speaker[segment.utterance.speaker][i] = segment
        waiting: dict[int, Segment] = {}
        done: dict[int, Transcript] = {}
        given = 0
        for n, own in enumerate(by_speaker.values(), 1):
            waiting |= own
            if n == len(by_speaker) or sum(s.seconds for s in waiting.values()) > _TOGETHER:
                done |= self._decode(waiting, find_sound)
                waiting = {}
            while given in done:
                yield done.pop(given)
                given += 1

    def _decode(self, segments: dict[int, Segment], find_sound: bool) -> dict[int, Transcript]:
        bundle, parts = self._bundle, dict[str, tuple[int, Segment]]()
        for i, whole in segments.items():
            u = whole.utterance
            for start, seconds in pieces(whole, find_sound):
                piece = replace(u, id=str(len(parts)), start=start)  # its words only order it
                parts[piece.id] = i, replace(whole, utterance=piece, seconds=seconds)
        words: dict[int, list[Word]] = {i: [] for i in segments}
        if not parts:
            return dict.fromkeys(segments, Transcript(()))
        frame = 0.01 * (STRIDE if bundle.network else 1)
        with tempfile.TemporaryDirectory() as scratch:
            manifest = Path(scratch, "cuts.jsonl")
            manifests.write_manifest([part for _, part in parts.values()], {}, manifest)
            features, damaged = manifests.filterbanks(manifest, Path(scratch))
            for i in damaged:
                path = parts[features.ids[i]][1].audio.path
                raise InputError(f"Cannot read {path}: the audio is damaged.")
            features = bundle.features(features, Path(scratch))
            for i, lattice in lattices(
                bundle.model, features, bundle.graph, bundle.beam, self._device
            ):
                owner, part = parts[features.ids[i]]
                best = lattice.best_path(1 / bundle.weights.lm_weight, bundle.weights.penalty)
                for text, *edges in word_frames(lattice, best, bundle.graph.contexts, bundle.words):
                    times = (part.utterance.start + min(frame * t, part.seconds) for t in edges)
                    words[owner].append(Word(text, *(round(time, 3) for time in times)))
        return {
            i: Transcript(tuple(sorted(own, key=lambda w: w.start))) for i, own in words.items()
        }
