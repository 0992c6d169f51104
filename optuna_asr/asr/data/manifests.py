"""Segments as Lhotse cuts, and the cuts' filterbank features."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from lhotse import AudioSource, CutSet, Fbank, FbankConfig, MonoCut, Recording, SupervisionSegment
from lhotse.audio import AudioLoadingError, DurationMismatchError, audio_backend
from lhotse.utils import compute_num_frames_from_samples

from optuna_asr.archive import file_digest
from optuna_asr.asr.data.audio import WINDOW, Audio
from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.data.features import FILTERS, RATE, Features, new_frames, speaker_mean
from optuna_asr.errors import InputError


def recording(audio: Audio) -> Recording:
    source = AudioSource("file", list(range(audio.channels)), audio.path)
    return Recording(audio.path, [source], audio.rate, audio.samples, audio.seconds)


def write_manifest(segments: Sequence[Segment], digests: Mapping[str, str], path: Path) -> None:
    """Write one cut a segment, in an order that depends on no name but for ties.

    ``digests`` has the hash of each audio file, to check before its features are computed.
    """
    speakers: dict[str, list[tuple[tuple[str, ...], int, str, Segment]]] = {}
    for s in segments:
        entry = s.utterance.words, round(s.seconds * RATE), s.utterance.id, s
        speakers.setdefault(s.utterance.speaker, []).append(entry)
    groups = sorted(map(sorted, speakers.values()), key=lambda own: [entry[:2] for entry in own])
    with CutSet.open_writer(path) as writer:
        for *_, s in (entry for own in groups for entry in own):
            u, heard = s.utterance, s.seconds > 0
            audio = recording(s.audio if heard else Audio(s.audio.path, RATE))
            start, channel = (u.start, u.channel) if heard else (0.0, 0)
            custom = {"sha256": digests[s.audio.path]} if heard and digests else None
            said = SupervisionSegment(
                u.id,
                audio.id,
                0,
                s.seconds,
                channel,
                " ".join(u.words),
                None,
                u.speaker,
                custom=custom,
            )
            writer.write(MonoCut(u.id, start, s.seconds, channel, [said], recording=audio))


def filterbanks(manifest: Path, folder: Path) -> tuple[Features, list[int]]:
    """Stream a manifest's log-mel frames into ``folder``, less each speaker's mean.

    Return them, and the utterances whose audio is damaged. Those have no frames.
    """
    cuts = CutSet.from_jsonl_lazy(manifest)
    ids, speakers, texts, conditions, lengths = [], [], [], [], []
    for cut in cuts:
        ids.append(cut.id)
        speakers.append(cut.supervisions[0].speaker)
        texts.append(cut.supervisions[0].text)
        if cut.has_custom("condition"):
            conditions.append(cut.condition)
        frames = compute_num_frames_from_samples(round(cut.duration * RATE), 0.01, RATE)
        lengths.append(frames * (cut.duration >= WINDOW))
    matrix, offsets, damaged = new_frames(folder, sum(lengths), FILTERS), [0], []

    extractor, digest = Fbank(FbankConfig(num_filters=FILTERS)), functools.cache(file_digest)
    with audio_backend("LibsndfileBackend"):  # the others may start programs through a shell
        for i, (cut, length) in enumerate(zip(cuts, lengths, strict=True)):
            known = (cut.supervisions[0].custom or {}).get("sha256")
            if known and known != digest(Path(cut.recording.sources[0].source)):
                raise InputError(f"{cut.recording_id} has changed since the corpus was opened.")
            if length and (samples := _samples(cut)) is not None:
                matrix[offsets[-1] : offsets[-1] + length] = extractor.extract(samples, RATE)
            elif length:
                damaged.append(i)
                length = 0
            offsets.append(offsets[-1] + length)
    features = Features(ids, speakers, texts, conditions, np.array(offsets), matrix)
    for speaker in features.by_speaker():
        utterances = [features[i] for i in speaker]
        mean = speaker_mean(utterances)
        for frames in utterances:
            frames -= mean
    return replace(features, frames=matrix[: offsets[-1]]) if damaged else features, damaged


def _samples(cut: MonoCut) -> np.ndarray | None:
    """Return the samples on Kaldi's 16-bit scale, dithered so that no energy is zero."""
    try:
        audio = (cut if cut.sampling_rate == RATE else cut.resample(RATE)).load_audio()[0]
    except (soundfile.SoundFileError, AudioLoadingError, DurationMismatchError):
        return None
    if not np.isfinite(audio).all():
        return None
    samples = np.resize(_dither(), round(cut.duration * RATE))
    samples[: len(audio)] += 32768 * audio[: len(samples)]
    return samples


@functools.cache
def _dither() -> np.ndarray:
    """The same for all utterances, so that features do not depend on what a file is called."""
    return np.random.default_rng(0).standard_normal(30 * RATE, dtype=np.float32)
