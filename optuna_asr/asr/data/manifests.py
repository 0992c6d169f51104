"""Utterances as Lhotse cuts, and the cuts' filterbank features."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from lhotse import AudioSource, CutSet, Fbank, FbankConfig, MonoCut, Recording, SupervisionSegment
from lhotse.audio import AudioLoadingError, DurationMismatchError, audio_backend
from lhotse.utils import compute_num_frames_from_samples

from optuna_asr.asr.data.features import (
    FILTERS,
    MAX_SECONDS,
    RATE,
    Features,
    new_frames,
    speaker_mean,
)
from optuna_asr.asr.data.layouts import Utterance
from optuna_asr.asr.data.text import unreadable
from optuna_asr.errors import InputError

_SHORTEST = 400  # samples: one analysis window


def write_manifest(utterances: Sequence[Utterance], path: Path) -> float:
    """Check the audio and write one cut an utterance. Return their total duration in seconds."""
    recordings = {audio: recording(audio) for audio in dict.fromkeys(u.audio for u in utterances)}
    total = 0.0
    with CutSet.open_writer(path) as writer:
        for u in utterances:
            audio = recordings[u.audio]
            seconds = audio.duration - u.start if u.duration is None else u.duration
            if seconds > MAX_SECONDS:
                raise InputError(
                    f"{u.audio}: an utterance lasts {seconds:.0f} s, and the limit is "
                    f"{MAX_SECONDS} s. Cut it into segments."
                )
            text = SupervisionSegment(
                u.id, audio.id, 0, seconds, text=" ".join(u.words), speaker=u.speaker
            )
            writer.write(MonoCut(u.id, u.start, seconds, 0, [text], recording=audio))
            total += seconds
    return total


def recording(path: str) -> Recording:
    try:
        with soundfile.SoundFile(path) as file:
            rate, samples, channels = file.samplerate, file.frames, list(range(file.channels))
            if _truncated(file):
                raise EOFError("the audio is truncated")
    except (soundfile.SoundFileError, OSError, EOFError) as error:
        raise unreadable(path, error) from None
    return Recording(path, [AudioSource("file", channels, path)], rate, samples, samples / rate)


def _truncated(file: soundfile.SoundFile) -> bool:
    """Say whether the header promises more audio than the file holds."""
    # For a WAV file libsndfile only notes this in its log. One written to a pipe claims 2 GB.
    sizes = re.search(r"data : (\d+) \(should be (\d+)\)", file.extra_info)
    if sizes and int(sizes[2]) + _SHORTEST < int(sizes[1]) < 0x7F000000:
        return True
    last = file.frames - 1
    return last >= 0 and (file.seek(last) != last or not len(file.read(1)))


def filterbanks(manifest: Path, folder: Path) -> Features:
    """Stream a manifest's log-mel frames into ``folder``, less each speaker's mean."""
    cuts = CutSet.from_jsonl_lazy(manifest)
    ids, speakers, texts, conditions, lengths = [], [], [], [], [0]
    for cut in cuts:
        samples = round(cut.duration * RATE)
        ids.append(cut.id)
        speakers.append(cut.supervisions[0].speaker)
        texts.append(cut.supervisions[0].text)
        if cut.has_custom("condition"):
            conditions.append(cut.condition)
        lengths.append(
            compute_num_frames_from_samples(samples, 0.01, RATE) * (samples >= _SHORTEST)
        )
    offsets = np.cumsum(lengths)
    matrix = new_frames(folder, offsets[-1], FILTERS)
    features = Features(ids, speakers, texts, conditions, offsets, matrix)

    extractor = Fbank(FbankConfig(num_filters=FILTERS))
    with audio_backend("LibsndfileBackend"):  # the others may start programs through a shell
        for i, cut in enumerate(cuts):
            if len(frames := features[i]):
                frames[:] = extractor.extract(_samples(cut), RATE)
    for speaker in features.by_speaker():
        utterances = [features[i] for i in speaker]
        mean = speaker_mean(utterances)
        for frames in utterances:
            frames -= mean
    return features


def _samples(cut: MonoCut) -> np.ndarray:
    """Return the first channel on Kaldi's 16-bit scale, dithered so that no energy is zero."""
    try:
        audio = (cut if cut.sampling_rate == RATE else cut.resample(RATE)).load_audio()[0]
    except (soundfile.SoundFileError, AudioLoadingError, DurationMismatchError, OSError):
        raise InputError(f"Cannot read {cut.recording_id}: the audio is damaged.") from None
    if not np.isfinite(audio).all():
        raise InputError(f"{cut.recording_id} holds samples that are not finite numbers.")
    samples = np.random.default_rng(zlib.crc32(cut.id.encode())).standard_normal(
        round(cut.duration * RATE), dtype=np.float32
    )
    samples[: len(audio)] += 32768 * audio[: len(samples)]
    return samples
