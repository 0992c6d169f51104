"""Finding what is wrong with a corpus's utterances, before any training."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from optuna_asr.asr.data.audio import WINDOW, Audio
from optuna_asr.asr.data.utterance import Finding, Utterance

MAX_SECONDS = 600  # of an utterance in a study: the search keeps frame numbers in 16 bits
MAX_WORDS = 10_000  # of any utterance
_OVERSHOOT = 0.5  # seconds by which a segment may pass its recording's end, as in Kaldi
_WORD_SECONDS = 0.03  # the least that the HMM of one phone takes
_REPEATED_SHARE = 0.1  # of the held-out words: more in sentences of the LM's text is worth a note

# What an utterance is for: a study's training, its dev or test, or scoring a finished model.
Use = Literal["training", "held out", "evaluation"]


@dataclass(frozen=True)
class Segment:
    """An utterance with its recording.

    Attributes:
        utterance: As the corpus lists it.
        audio: Its recording.
        seconds: The duration of its audio, or 0 if that cannot be had.
        trainable: Whether it has words, and enough audio for them.
    """

    utterance: Utterance
    audio: Audio
    seconds: float
    trainable: bool

    @property
    def samples(self) -> range:
        """Its place in the recording."""
        return sample_range(self.utterance.start, self.seconds, self.audio.rate, self.audio.samples)


def sample_range(start: float, seconds: float, rate: int, length: int) -> range:
    """Return a segment's samples in a recording of that ``length``, rounded as Lhotse does."""
    first = _nearest_sample(start, rate)
    end = first + _nearest_sample(seconds, rate)
    return range(min(first, length), min(end, length))


def _nearest_sample(seconds: float, rate: int) -> int:
    return int(round(seconds * rate, 8) + 0.5)


def duplicates(parts: Mapping[str, Sequence[Utterance]]) -> Iterator[Finding]:
    """Yield a finding for each id that a split has twice."""
    for utterances in parts.values():
        first_with_id: dict[str, Utterance] = {}
        for utterance in utterances:
            first = first_with_id.setdefault(utterance.id, utterance)
            if first is not utterance:
                message = (
                    f"{utterance.where}: {utterance.id!r} is also at {first.where}. Each utterance "
                    "needs an id of its own, which a table can give in an id column."
                )
                yield Finding("duplicate id", message, fatal=True)


def examine(utterance: Utterance, audio: Audio, use: Use, findings: list[Finding]) -> Segment:
    """Add the utterance's faults to ``findings``, and return what can be used of it."""

    def add(kind: str, message: str, fatal: bool = False) -> None:
        findings.append(Finding(kind, f"{utterance.where}: {message}", fatal))

    start = utterance.start
    seconds = audio.seconds - start if utterance.duration is None else utterance.duration
    end = start + seconds
    words = len(utterance.words)
    instead = "It is skipped." if use == "training" else "Its words count as deleted."

    if utterance.reserved:
        add("reserved symbol", f"{utterance.reserved[0].lower()} is no word. It is left out.")
    if audio.fault:
        add(_kind_of(audio.fault), f"{audio.fault} {instead}")
    elif utterance.channel >= audio.channels:
        missing = f"{audio.path} has no channel {utterance.channel}, counting from 0."
        add("missing audio", f"{missing} {instead}")
    elif start < 0 or seconds < 0 or end > audio.seconds + _OVERSHOOT:
        outside = f"{start:g} to {end:g} s is not within the {audio.seconds:g} s of {audio.path}."
        add("segment past the end", f"{outside} {instead}")
    elif seconds > MAX_SECONDS and use != "evaluation":
        length = f"an utterance lasts {seconds:.0f} s, and the limit is {MAX_SECONDS} s."
        add("too long", f"{length} Cut it into segments.", fatal=True)
    elif words > MAX_WORDS:
        length = f"an utterance has over {MAX_WORDS:,} words."
        add("too long", f"{length} Cut it into segments.", fatal=True)
    else:
        if end > audio.seconds + 1e-6:
            seconds = max(audio.seconds - start, 0)
        too_short = seconds < max(WINDOW, _WORD_SECONDS * words)
        if too_short:
            add("too short", f"{seconds:.3f} s cannot hold {words} words. {instead}")
        elif not words:
            then = instead if use == "training" else "Whatever is heard counts as inserted."
            add("empty transcript", f"{utterance.id!r} has no words. {then}")
        return Segment(utterance, audio, seconds, trainable=words > 0 and not too_short)
    return Segment(utterance, audio, seconds=0.0, trainable=False)


def _kind_of(fault: str) -> str:
    if "no such audio" in fault or "no audio is listed" in fault:
        return "missing audio"
    return "truncated audio" if "truncated" in fault else "unreadable audio"


def shared_speakers(splits: Mapping[str, Sequence[Utterance]]) -> Iterator[Finding]:
    """Yield a finding for each speaker of dev or test that training has too."""
    training_speakers = {utterance.speaker for utterance in splits["train"]}
    for name in ("dev", "test"):
        first_of_speaker = {u.speaker: u for u in reversed(splits[name])}
        for speaker, utterance in first_of_speaker.items():
            if speaker in training_speakers:
                message = f"{utterance.where}: speaker {speaker!r} of {name} is in train too."
                yield Finding("speaker in two splits", f"{message} New voices will fare worse.")


def repeated_sentences(splits: Mapping[str, Sequence[Segment]]) -> str | None:
    """Return a note if dev and test say the very sentences that an LM would be made from."""
    training_sentences = {s.utterance.words for s in splits["train"] if s.trainable}
    held_out = [segment.utterance.words for name in ("dev", "test") for segment in splits[name]]
    repeated_words = sum(len(words) for words in held_out if words in training_sentences)
    share = repeated_words / max(sum(map(len, held_out)), 1)
    if share < _REPEATED_SHARE:
        return None
    return (
        f"{share:.0%} of dev and test is sentences of the training text, which the LM knows: "
        "new sentences will have a higher WER"
    )
