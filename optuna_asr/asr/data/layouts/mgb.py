"""MGB-style XML: one file per programme, with timed ``<segment>``s of word ``<element>``s."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from optuna_asr.asr.data.layouts.files import audio_by_name, seconds, split_named, walk
from optuna_asr.asr.data.text import unreadable
from optuna_asr.asr.data.utterance import Finding, Layout, Utterance
from optuna_asr.errors import InputError

_XML_PATTERNS = ("*.xml", "xml/**/*.xml", "*/*.xml", "*/xml/**/*.xml")
_PREFERRED_ANNOTATIONS = ("transcript_manual", "transcript_align")  # the best first
# The word matched error rate, in percent, says how far the subtitles are from the speech.
_MAX_TRAINING_WMER = 80.0
# How much is searched for a segment before deciding that the XML is not MGB's.
_PROBE_FILES = 5
_PROBE_BYTES = 1 << 20


@dataclass(frozen=True)
class _Segment:
    """A ``<segment>``: its file and line, its XML attributes, and its text in pieces."""

    where: str
    attributes: dict[str, str]
    text_pieces: list[str] = field(default_factory=list)


def read(root: Path) -> Layout | None:
    """Read each programme's XML. Its folder names the split, and its audio has the same name."""
    xml_files = sorted({path for pattern in _XML_PATTERNS for path in root.glob(pattern)})
    if not any(_has_segments(path) for path in xml_files[:_PROBE_FILES]):
        return None
    # MGB-2 has each file in Arabic script and in Buckwalter transliteration (`bw`). The Arabic one
    # goes last and so is kept: in Buckwalter, normalising case and punctuation changes the letters.
    buckwalter_first = sorted(xml_files, key=lambda path: "bw" not in path.parts)
    xml_by_programme = {path.stem: path for path in buckwalter_first}
    recordings = audio_by_name(walk(root))

    parts: dict[str, list[Utterance]] = defaultdict(list)
    findings = []
    for programme, path in sorted(xml_by_programme.items()):
        split = split_named(path.relative_to(root).parent.as_posix()) or "train"
        audio = recordings.get(programme.lower(), path.with_suffix(".wav"))
        for index, segment in enumerate(_read_segments(path)):
            if split == "train" and _wmer(segment) > _MAX_TRAINING_WMER:
                reason = f"its WMER is over {_MAX_TRAINING_WMER:g}"
                message = f"{segment.where}: {reason}. It is not used."
                findings.append(Finding("poor match", message))
            else:
                parts[split].append(_utterance(segment, programme, index, audio))
    return Layout(dict(parts), findings=findings)


def _has_segments(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<segment" in file.read(_PROBE_BYTES)


def _wmer(segment: _Segment) -> float:
    # It is no time, but it is written as one is: with a decimal point or comma.
    return seconds(segment.attributes.get("WMER") or 0, segment.where)


def _utterance(segment: _Segment, programme: str, index: int, audio: Path) -> Utterance:
    start = seconds(segment.attributes.get("starttime", ""), segment.where)
    end = seconds(segment.attributes.get("endtime", ""), segment.where)
    return Utterance.listed(
        where=segment.where,
        name=f"{programme}-{index:05}",
        speaker=segment.attributes.get("who") or programme,
        text="".join(segment.text_pieces),
        audio=audio,
        start=start,
        duration=end - start,
    )


def _read_segments(path: Path) -> list[_Segment]:
    """Return the segments of a file's preferred annotation, or else of its first."""
    annotations = _AnnotationParser(path).parse()
    for name in _PREFERRED_ANNOTATIONS:
        if name in annotations:
            return annotations[name]
    return next(iter(annotations.values()), [])


class _AnnotationParser:
    """Collects the segments of one XML file. It uses expat, which gives line numbers."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._annotations: dict[str, list[_Segment]] = {}
        self._annotation_id = ""
        self._segment: _Segment | None = None
        self._inside_word = False
        self._expat = expat.ParserCreate()
        self._expat.StartElementHandler = self._on_start_tag
        self._expat.EndElementHandler = self._on_end_tag
        self._expat.CharacterDataHandler = self._on_text

    def parse(self) -> dict[str, list[_Segment]]:
        """Return the segments by the ``annotation_id`` of the ``<segments>`` that holds them."""
        try:
            with self._path.open("rb") as file:
                self._expat.ParseFile(file)
        except expat.ExpatError as error:
            reason = expat.ErrorString(error.code)
            raise InputError(f"{self._path}:{error.lineno}: {reason}.") from None
        except (OSError, LookupError, ValueError) as error:
            raise unreadable(self._path, error) from None
        return self._annotations

    def _on_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "segments":
            self._annotation_id = attributes.get("annotation_id", "")
        elif tag == "segment":
            self._segment = _Segment(f"{self._path}:{self._expat.CurrentLineNumber}", attributes)
            self._annotations.setdefault(self._annotation_id, []).append(self._segment)
        elif tag == "element" and self._segment is not None:
            self._segment.text_pieces.append(" ")
            self._inside_word = True

    def _on_end_tag(self, tag: str) -> None:
        self._inside_word = False

    def _on_text(self, text: str) -> None:
        if self._inside_word and self._segment is not None:
            self._segment.text_pieces.append(text)
