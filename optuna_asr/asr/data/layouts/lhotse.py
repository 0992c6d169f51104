"""Lhotse manifests in JSON Lines: cuts, or recordings and supervisions.

A segment of a plain file is taken as such. Lhotse itself renders any other, such as a mixed or a
speed-perturbed cut.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from optuna_asr.asr.data.layouts.files import by_split, locate, seconds
from optuna_asr.asr.data.layouts.kaldi import audio_source
from optuna_asr.asr.data.tables import records
from optuna_asr.asr.data.utterance import Layout, Utterance
from optuna_asr.errors import InputError, brief

_KINDS = {"supervisions": "cuts", "tracks": "cuts", "sources": "recordings", "recording_id": "said"}
Record = dict[str, Any]


def read(root: Path) -> Layout | None:
    folder = root if root.is_dir() else root.parent
    files = [path for end in ("jsonl", "jsonl.gz") for path in folder.glob(f"[!.]*.{end}")]
    if root.is_file() and (root not in files or not _kind(root)):
        return None
    kinds = {path: _kind(path) for path in files}
    wanted = "cuts" if kinds.get(root, "cuts") == "cuts" and "cuts" in kinds.values() else "said"
    chosen = [path for path, kind in kinds.items() if kind == wanted]
    groups = {"train": [root]} if root in chosen else by_split(chosen)
    recordings: dict[str | None, dict[Any, Record]] = {}
    others = [path for path, kind in kinds.items() if kind == "recordings" and wanted == "said"]
    for path in others:
        own = recordings.setdefault(next(iter(by_split([path]))), {})
        own |= {str(record.get("id")): record for _, record in records(path)}
    everywhere = {name: record for own in recordings.values() for name, record in own.items()}
    parts = {
        part: [u for path in paths for u in _manifest(path, everywhere | recordings.get(part, {}))]
        for part, paths in groups.items()
    }
    return Layout(parts) if parts else None


def _kind(path: Path) -> str | None:
    try:
        _, first = next(records(path), (0, {}))
    except InputError:
        return None
    named = "audio_filepath" in first  # NeMo's, whatever else it has
    return next((kind for key, kind in _KINDS.items() if key in first and not named), None)


@contextmanager
def _as_lhotse_writes_it(where: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, AssertionError) as error:
        raise InputError(
            f"{where}: this is not as Lhotse writes it ({type(error).__name__}: {brief(error)})."
        ) from None


def _manifest(path: Path, recordings: dict[Any, Record]) -> Iterator[Utterance]:
    seen = set()
    for number, record in records(path):
        where = f"{path}:{number}"
        with _as_lhotse_writes_it(where):
            if "recording_id" in record:
                recording = recordings.get(record["recording_id"])
                yield _segment(where, record["id"], record, recording, 0.0, path)
            elif "tracks" in record:
                yield from _mixed(where, record, path)
            else:
                for said in record["supervisions"]:
                    # Perturbed and windowed copies of a cut may keep their supervisions' ids.
                    name = said["id"] if len(record["supervisions"]) > 1 else record["id"]
                    u = _segment(where, name, said, record.get("recording"), record["start"], path)
                    # A supervision that spans two cuts is in both.
                    if (same := (said["id"], u.audio, round(u.start, 3))) not in seen:
                        seen.add(same)
                        yield u


def _segment(
    where: str, name: str, said: Record, recording: Record | None, offset: float, path: Path
) -> Utterance:
    speaker, text = str(said.get("speaker") or said["recording_id"]), said.get("text") or ""
    if recording is None:
        return Utterance.listed(f"{where} (no recording)", name, speaker, text, "")
    channel = said.get("channel", 0)
    channel = int(channel[0] if isinstance(channel, list) else channel)
    (source,) = (source for source in recording["sources"] if channel in source["channels"])
    start = seconds(offset, where) + seconds(said["start"], where)
    heard: Record = {"start": start, "duration": seconds(said["duration"], where)}
    if recording.get("transforms") or source["type"] not in ("file", "command"):
        cut = {"id": name, **heard, "channel": channel, "supervisions": [], "recording": recording}
        return _rendered(where, name, speaker, text, cut | {"type": "MonoCut"}, path)
    heard |= audio_source(source["source"] + "|" * (source["type"] == "command"), path)
    heard.setdefault("channel", source["channels"].index(channel))
    return Utterance.listed(where, name, speaker, text, **heard)


def _mixed(where: str, cut: Record, path: Path) -> Iterator[Utterance]:
    for track in cut["tracks"]:
        for said in track["cut"].get("supervisions", ()):
            start = seconds(track.get("offset", 0), where) + seconds(said["start"], where)
            times: Record = {"start": start, "duration": seconds(said["duration"], where)}
            about = (
                f"{cut['id']}-{said['id']}",
                str(said.get("speaker") or ""),
                said.get("text") or "",
            )
            yield _rendered(where, *about, cut, path, **times)


def _rendered(
    where: str, name: str, speaker: str, text: str, cut: Record, path: Path, **times: Any
) -> Utterance:
    def located(item: Record) -> Record:
        if item.get("type") == "file" and "source" in item:
            item["source"] = locate(item["source"], path)
        return {key: value for key, value in item.items() if key != "features"}

    audio = json.dumps(json.loads(json.dumps(cut), object_hook=located))
    return Utterance.listed(where, name, speaker, text, audio, source="lhotse", **times)
