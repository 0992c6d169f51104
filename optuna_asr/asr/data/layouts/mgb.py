"""MGB-style XML: a file for each programme, with timed ``segment``s of word ``element``s."""

from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.parsers import expat

from optuna_asr.asr.data.layouts.files import audio_by_name, seconds, split_named, walk
from optuna_asr.asr.data.text import unreadable
from optuna_asr.asr.data.utterance import Finding, Layout, Utterance
from optuna_asr.errors import InputError

_ANNOTATIONS = ("transcript_manual", "transcript_align")  # the preferred one first
_WORST_MATCH = 80.0  # percent: subtitles that are further from the speech are not trained on


def read(root: Path) -> Layout | None:
    patterns = "*.xml", "xml/**/*.xml", "*/*.xml", "*/xml/**/*.xml"
    found = sorted({path for pattern in patterns for path in root.glob(pattern)})
    if not any(map(_has_segments, found[:5])):
        return None
    # MGB-2 has each file in Arabic script and in Buckwalter's, where case and punctuation count.
    files = {path.stem: path for path in sorted(found, key=lambda path: "bw" not in path.parts)}
    audio, layout = audio_by_name(walk(root)), Layout({})
    for programme, path in sorted(files.items()):
        part = split_named(path.relative_to(root).parent.as_posix()) or "train"
        recording = audio.get(programme.lower(), path.with_suffix(".wav"))
        for i, (where, about, words) in enumerate(_segments(path)):
            if part == "train" and seconds(about.get("WMER") or 0, where) > _WORST_MATCH:
                message = f"{where}: its WMER is over {_WORST_MATCH:g}. It is not used."
                layout.findings.append(Finding("poor match", message))
                continue
            start, end = (seconds(about.get(name, ""), where) for name in ("starttime", "endtime"))
            said = f"{programme}-{i:05}", about.get("who") or programme, "".join(words), recording
            utterance = Utterance.listed(where, *said, start=start, duration=end - start)
            layout.parts.setdefault(part, []).append(utterance)
    return layout


def _has_segments(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<segment" in file.read(1 << 20)


def _segments(path: Path) -> list[tuple[str, dict[str, str], list[str]]]:
    """Return each segment's place, attributes and pieces of text, from the best annotation."""
    parser = expat.ParserCreate()  # the one parser that gives line numbers
    annotations: dict[str, list[tuple[str, dict[str, str], list[str]]]] = defaultdict(list)
    state: dict[str, Any] = {"annotation": "", "words": None, "inside": False}

    def begin(tag: str, attributes: dict[str, str]) -> None:
        if tag == "segments":
            state["annotation"] = attributes.get("annotation_id", "")
        elif tag == "segment":
            state["words"], where = [], f"{path}:{parser.CurrentLineNumber}"
            annotations[state["annotation"]].append((where, attributes, state["words"]))
        elif tag == "element" and state["words"] is not None:
            state["words"].append(" ")
            state["inside"] = True

    parser.StartElementHandler = begin
    parser.EndElementHandler = lambda tag: state.update(inside=False)
    parser.CharacterDataHandler = lambda text: state["inside"] and state["words"].append(text)
    try:
        with path.open("rb") as file:
            parser.ParseFile(file)
    except expat.ExpatError as error:
        raise InputError(f"{path}:{error.lineno}: {expat.ErrorString(error.code)}.") from None
    except (OSError, LookupError, ValueError) as error:
        raise unreadable(path, error) from None
    return next(
        (annotations[name] for name in (*_ANNOTATIONS, *annotations) if name in annotations), []
    )
