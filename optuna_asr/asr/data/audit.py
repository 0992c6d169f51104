"""Finding what is wrong with a corpus's utterances, before any training."""

import bisect
import filecmp
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from optuna_asr.asr.data.audio import WINDOW, Audio
from optuna_asr.asr.data.features import MAX_SECONDS
from optuna_asr.asr.data.utterance import Finding, Utterance

MAX_WORDS = 10_000  # of one utterance
_OVERSHOOT = 0.5  # seconds by which a segment may pass its recording's end, as in Kaldi
_SHARED = 0.1  # seconds that two segments may have in common
_WORD_SECONDS = 0.03  # the least that the HMM of one phone takes


@dataclass(frozen=True)
class Segment:
    """An utterance with its recording. With no ``seconds``, there is nothing to hear."""

    utterance: Utterance
    audio: Audio
    seconds: float
    trainable: bool


def duplicates(parts: Mapping[str, Sequence[Utterance]]) -> Iterator[Finding]:
    for utterances in parts.values():
        first: dict[str, Utterance] = {}
        for u in utterances:
            if (other := first.setdefault(u.id, u)) is not u:
                yield Finding(
                    "duplicate id", f"{u.where}: {u.id!r} is also at {other.where}.", True
                )


def examine(u: Utterance, audio: Audio, training: bool, findings: list[Finding]) -> Segment:
    """Add the utterance's faults to ``findings``, and return what can be used of it."""
    seconds = audio.seconds - u.start if u.duration is None else u.duration
    end, instead = u.start + seconds, "It is skipped" if training else "Its words count as deleted"

    def found(kind: str, message: str, fatal: bool = False) -> None:
        findings.append(Finding(kind, f"{u.where}: {message}", fatal))

    if u.reserved:
        found("reserved symbol", f"{u.reserved[0].lower()} is no word. It is left out.")
    if audio.fault:
        kind = "truncated" if "truncated" in audio.fault else "unreadable"
        missing = "no such audio" in audio.fault or "no audio is listed" in audio.fault
        found(f"{'missing' if missing else kind} audio", f"{audio.fault} {instead}.")
    elif u.channel >= audio.channels:
        found(
            "missing audio", f"{audio.path} has no channel {u.channel}, counting from 0. {instead}."
        )
    elif u.start < 0 or seconds < 0 or end > audio.seconds + _OVERSHOOT:
        span = f"{u.start:g} to {end:g} s is not within the {audio.seconds:g} s of {audio.path}"
        found("segment past the end", f"{span}. {instead}.")
    elif seconds > MAX_SECONDS or len(u.words) > MAX_WORDS:
        size = f"lasts {seconds:.0f} s, and the limit is {MAX_SECONDS} s"
        size = size if seconds > MAX_SECONDS else f"has over {MAX_WORDS:,} words"
        found("too long", f"an utterance {size}. Cut it into segments.", fatal=True)
    else:
        seconds = max(audio.seconds - u.start, 0) if end > audio.seconds + 1e-6 else seconds
        if short := seconds < max(WINDOW, _WORD_SECONDS * len(u.words)):
            found("too short", f"{seconds:.3f} s cannot hold {len(u.words)} words. {instead}.")
        elif not u.words:
            then = "It is skipped" if training else "Whatever is heard counts as inserted"
            found("empty transcript", f"{u.id!r} has no words. {then}.")
        return Segment(u, audio, seconds, bool(u.words) and not short)
    return Segment(u, audio, 0.0, False)


def separate(splits: dict[str, list[Segment]], findings: list[Finding]) -> None:
    """Take out of training whatever dev or test also has, by any name."""
    originals: dict[tuple[int, int], list[str]] = defaultdict(list)
    held_out: dict[tuple[str, int], list[tuple[float, float, str, str]]] = defaultdict(list)

    def recording(segment: Segment, held: bool) -> tuple[str, int]:
        path, alike = segment.audio.path, originals[segment.audio.samples, segment.audio.mark]
        same = next((x for x in alike if x == path or filecmp.cmp(x, path, shallow=False)), None)
        if held and same is None:
            alike.append(path)
        return same or path, segment.utterance.channel

    def twin(segment: Segment, held: bool) -> tuple[str, str] | None:
        spans, start = held_out.get(recording(segment, held), []), segment.utterance.start
        end, least = start + segment.seconds, min(_SHARED, segment.seconds / 2)
        first = bisect.bisect(spans, (start - MAX_SECONDS,))
        near = spans[first : bisect.bisect(spans, (end,))]
        return next(((n, at) for a, b, n, at in near if min(b, end) - max(a, start) > least), None)

    for name in ("test", "dev", "train"):
        twins = [
            (segment, twin(segment, name != "train")) for segment in splits[name] if segment.seconds
        ]
        for segment, other in twins:
            u = segment.utterance
            if other:
                then = "It is left out of training" if name == "train" else "Test will flatter"
                message = (
                    f"{u.where}: this {name} audio is in {other[0]} too, at {other[1]}. {then}."
                )
                findings.append(Finding("overlap between splits", message))
            if name != "train":
                span = u.start, u.start + segment.seconds, name, u.where
                bisect.insort(held_out[recording(segment, True)], span)
    leaked = {id(segment) for segment, other in twins if other}
    splits["train"] = [segment for segment in splits["train"] if id(segment) not in leaked]


def shared_speakers(splits: Mapping[str, Sequence[Utterance]]) -> Iterator[Finding]:
    trained = {u.speaker for u in splits["train"]}
    for name in ("dev", "test"):
        for speaker, u in {u.speaker: u for u in reversed(splits[name])}.items():
            if speaker in trained:
                message = f"{u.where}: speaker {speaker!r} of {name} is in train too."
                yield Finding("speaker in two splits", f"{message} New voices will fare worse.")
