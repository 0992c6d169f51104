"""Lhotse manifests in JSON Lines: cuts, or recordings and supervisions.

A segment of a plain file is read directly. Anything else, such as a mixed or a speed-perturbed
cut, is kept as JSON for Lhotse to render.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from optuna_asr.asr.data.layouts.files import by_split, locate, seconds, split_named
from optuna_asr.asr.data.layouts.kaldi import audio_source
from optuna_asr.asr.data.tables import records
from optuna_asr.asr.data.utterance import Layout, Utterance
from optuna_asr.errors import InputError, brief

Record = dict[str, Any]  # a cut, recording or supervision, as Lhotse writes it in JSON
_Kind = Literal["cuts", "recordings", "supervisions"]

# A manifest's kind is told by the first of these keys that its first record has.
_KIND_BY_KEY: dict[str, _Kind] = {
    "supervisions": "cuts",
    "tracks": "cuts",
    "sources": "recordings",
    "recording_id": "supervisions",
}


def read(root: Path) -> Layout | None:
    """Read the manifests in the folder ``root``, or the one manifest that it names.

    In a folder, cuts are preferred to supervisions. Naming a manifest of recordings reads all the
    supervisions beside it.
    """
    folder = root if root.is_dir() else root.parent
    files = [*folder.glob("[!.]*.jsonl"), *folder.glob("[!.]*.jsonl.gz")]
    if root.is_file() and (root not in files or _manifest_kind(root) is None):
        return None
    manifests: dict[_Kind | None, list[Path]] = defaultdict(list)
    for path in files:
        manifests[_manifest_kind(path)].append(path)

    use_cuts = root in manifests["cuts"] if root.is_file() else bool(manifests["cuts"])
    if use_cuts:
        chosen = manifests["cuts"]
        recordings_by_split = {}  # each cut holds its recording
    else:
        chosen = manifests["supervisions"]
        recordings_by_split = _read_recordings(manifests["recordings"])
    all_recordings: dict[str, Record] = {}
    for recordings in recordings_by_split.values():
        all_recordings |= recordings

    paths_by_split = {"train": [root]} if root in chosen else by_split(chosen)
    parts: dict[str, list[Utterance]] = {}
    for split, paths in paths_by_split.items():
        # Splits may reuse a recording id, so this split's recordings take precedence.
        recordings = all_recordings | recordings_by_split.get(split, {})
        parts[split] = []
        for path in paths:
            parts[split] += _read_manifest(path, recordings)
    return Layout(parts) if parts else None


def _manifest_kind(path: Path) -> _Kind | None:
    """Say what a manifest holds, or return None if the file is not one of Lhotse's."""
    try:
        _, first_record = next(records(path))
    except (InputError, StopIteration):
        return None
    if "audio_filepath" in first_record:  # a NeMo manifest, whatever other keys it has
        return None
    return next((kind for key, kind in _KIND_BY_KEY.items() if key in first_record), None)


def _read_recordings(manifests: list[Path]) -> dict[str, dict[str, Record]]:
    """Return the recordings by split, and then by id."""
    recordings_by_split: dict[str, dict[str, Record]] = {}
    for path in manifests:
        split = split_named(path.name) or "train"
        recordings = recordings_by_split.setdefault(split, {})
        for _, recording in records(path):
            recordings[str(recording.get("id"))] = recording
    return recordings_by_split


@contextmanager
def _report_malformed_record(where: str) -> Iterator[None]:
    """Turn the errors that a missing or mistyped field causes into an InputError."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, AssertionError) as error:
        raise InputError(
            f"{where}: this is not as Lhotse writes it ({type(error).__name__}: {brief(error)})."
        ) from None


def _read_manifest(path: Path, recordings: dict[str, Record]) -> Iterator[Utterance]:
    """Yield an utterance for each supervision in a manifest of supervisions or of cuts."""
    seen = set()
    for number, record in records(path):
        where = f"{path}:{number}"
        with _report_malformed_record(where):
            if "recording_id" in record:  # a supervision
                recording = recordings.get(record["recording_id"])
                yield _supervision_utterance(
                    record, recording, name=record["id"], cut_start=0.0, manifest=path, where=where
                )
            elif "tracks" in record:
                yield from _mixed_cut_utterances(record, path, where)
            else:
                for supervision in record["supervisions"]:
                    utterance = _cut_utterance(record, supervision, path, where)
                    # A supervision that spans two cuts is listed in both.
                    identity = (supervision["id"], utterance.audio, round(utterance.start, 3))
                    if identity not in seen:
                        seen.add(identity)
                        yield utterance


def _cut_utterance(cut: Record, supervision: Record, manifest: Path, where: str) -> Utterance:
    """Return the utterance for one supervision of a cut that is not mixed."""
    # The cut's id is preferred, as perturbed and windowed copies may share a supervision's id.
    name = supervision["id"] if len(cut["supervisions"]) > 1 else cut["id"]
    return _supervision_utterance(
        supervision,
        cut.get("recording"),
        name=name,
        cut_start=cut["start"],
        manifest=manifest,
        where=where,
    )


def _supervision_utterance(
    supervision: Record,
    recording: Record | None,
    *,
    name: str,
    cut_start: float,
    manifest: Path,
    where: str,
) -> Utterance:
    """Return the utterance for a supervision whose times count from ``cut_start`` seconds."""
    speaker = str(supervision.get("speaker") or supervision["recording_id"])
    text = supervision.get("text") or ""
    condition = str((supervision.get("custom") or {}).get("condition") or "")
    if recording is None:
        return Utterance.listed(f"{where} (no recording)", name, speaker, text, audio="")

    channels = supervision.get("channel", 0)
    channel = int(channels[0] if isinstance(channels, list) else channels)
    # Exactly one of the recording's sources must hold the channel.
    (source,) = (source for source in recording["sources"] if channel in source["channels"])
    start = seconds(cut_start, where) + seconds(supervision["start"], where)
    duration = seconds(supervision["duration"], where)

    needs_rendering = recording.get("transforms") or source["type"] not in ("file", "command")
    if needs_rendering:
        cut = {
            "id": name,
            "start": start,
            "duration": duration,
            "channel": channel,
            "supervisions": [],
            "recording": recording,
            "type": "MonoCut",
        }
        cut_json = _renderable_json(cut, manifest)
        return Utterance.listed(
            where, name, speaker, text, audio=cut_json, source="lhotse", condition=condition
        )

    pipe_mark = "|" if source["type"] == "command" else ""  # as wav.scp marks a command
    origin = audio_source(source["source"] + pipe_mark, manifest)
    channel_in_source = source["channels"].index(channel)
    return Utterance.listed(
        where=where,
        name=name,
        speaker=speaker,
        text=text,
        audio=origin.audio,
        start=start,
        duration=duration,
        channel=channel_in_source if origin.channel is None else origin.channel,
        source=origin.source,
        condition=condition,
    )


def _mixed_cut_utterances(cut: Record, manifest: Path, where: str) -> Iterator[Utterance]:
    """Yield an utterance for each supervision of each track. Its audio is the whole mix."""
    for track in cut["tracks"]:
        for supervision in track["cut"].get("supervisions", ()):
            start = seconds(track.get("offset", 0), where) + seconds(supervision["start"], where)
            duration = seconds(supervision["duration"], where)
            yield Utterance.listed(
                where=where,
                name=f"{cut['id']}-{supervision['id']}",
                speaker=str(supervision.get("speaker") or ""),
                text=supervision.get("text") or "",
                audio=_renderable_json(cut, manifest),
                start=start,
                duration=duration,
                source="lhotse",
            )


def _renderable_json(cut: Record, manifest: Path) -> str:
    """Return a cut as JSON, with absolute audio paths and without its precomputed features."""

    def rewrite(item: Record) -> Record:
        if item.get("type") == "file" and "source" in item:
            item["source"] = locate(item["source"], manifest)
        return {key: value for key, value in item.items() if key != "features"}

    # The round trip copies the cut, and calls `rewrite` on its objects at every depth.
    rewritten = json.loads(json.dumps(cut), object_hook=rewrite)
    return json.dumps(rewritten)
