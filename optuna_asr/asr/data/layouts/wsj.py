"""The Wall Street Journal discs, and the REVERB challenge's data, which uses its prompts."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from optuna_asr.asr.data.layouts.files import audio_by_name, files_by_relative_path, walk
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Finding, Layout, Utterance
from optuna_asr.errors import InputError

_WSJ_INDICES = {
    "train": ("wsj0/doc/indices/train/tr_s_wv1.ndx", "wsj1/doc/indices/si_tr_s.ndx"),  # si284
    "dev": ("wsj1/doc/indices/h1_p0.ndx",),  # dev93
    "test": ("wsj0/doc/indices/test/nvp/si_et_20.ndx",),  # eval92
}
_WSJ_LM = "/base_lm/bcb20onp.z"
_WSJ_FOLDER = re.compile(r"wsj[01]|1[13]-\d+\.1")
_EXCLUDED_TRAINING_SPEAKER = "401"  # left out of the standard sets
_SPEAKER_ID_LENGTH = 3  # an utterance's id begins with its speaker's

# Patterns for lower-case relative paths. The real recordings (MC-WSJ-AV) are taken from the first
# microphone of the first array. The simulated sets' clean copies (`cln_test`) are left out.
_REVERB_SPLITS = {
    "train": r"reverb_wsjcam0_tr/",
    "dev": r"reverb_wsjcam0_dt/(?!.*cln_test)|mc_wsj_av_dev/.*array1-1_",
    "test": r"reverb_wsjcam0_et/(?!.*cln_test)|mc_wsj_av_eval/.*array1-1_",
}
_WSJCAM0_CLEAN_TRAINING = r".*primary_microphone/si_tr/"
_REVERB_AUDIO = re.compile(
    r"(?:_(?P<mc_wsj_av_id>t\w{6,7})|/(?P<wsjcam0_id>[a-z0-9]{8})(?:_ch1)?)\.(wav|wv1)$"
)
_REVERB_LM = "bcb05cnp.z"


def read(root: Path) -> Layout | None:
    """Read WSJ's discs, as folders such as ``11-13.1`` or merged into ``wsj0`` and ``wsj1``."""
    folders = [*root.glob("*"), *root.glob("*/1[13]-*")]
    if not any(_WSJ_FOLDER.fullmatch(folder.name.lower()) for folder in folders):
        return None
    files = {path.as_posix().lower(): path for path in walk(root)}
    recordings = audio_by_name(files.values())
    texts = _read_transcripts(files.values())

    parts: dict[str, list[Utterance]] = defaultdict(list)
    for split, index in _find_indices(files):
        for number, line in read_lines(index):
            if line.startswith(";"):
                continue
            # Some indices name the wrong disc, but an utterance's id is unique on all of them.
            name = line.lower().rpartition("/")[2].removesuffix(".wv1")
            speaker = name[:_SPEAKER_ID_LENGTH]
            if split == "train" and speaker == _EXCLUDED_TRAINING_SPEAKER:
                continue
            where = f"{index}:{number}"
            if name not in texts:
                raise InputError(f"{where}: no .dot file has a transcript of {name!r}.")
            audio = recordings.get(name, root / f"{name}.wv1")
            utterance = Utterance.listed(where, name, speaker, text=texts[name], audio=audio)
            parts[split].append(utterance)
    return Layout(dict(parts), lm=_find_by_ending(files, _WSJ_LM)) if parts else None


def _find_indices(files: dict[str, Path]) -> list[tuple[str, Path]]:
    """Return the split and the path of each standard index that is on the discs."""
    indices = []
    for split, names in _WSJ_INDICES.items():
        for name in names:
            index = _find_by_ending(files, f"/{name}")
            if index is not None:
                indices.append((split, index))
    return indices


def _find_by_ending(files: dict[str, Path], ending: str) -> Path | None:
    return next((path for name, path in files.items() if name.endswith(ending)), None)


def read_reverb(root: Path) -> Layout | None:
    """Read ``REVERB_WSJCAM0_{tr,dt,et}`` and ``MC_WSJ_AV_{Dev,Eval}``, with WSJCAM0 beside them.

    ``REVERB_WSJCAM0_tr`` is made by the challenge's script. Without it, the training set is
    WSJCAM0's clean speech.
    """
    folder_names = (path.name.lower() for path in root.glob("*"))
    if not any(name.startswith(("reverb_wsjcam0_", "mc_wsj_av_")) for name in folder_names):
        return None
    files = files_by_relative_path(root)
    texts = _read_transcripts(files.values())
    split_patterns = dict(_REVERB_SPLITS)
    if not any(re.match(_REVERB_SPLITS["train"], relative_path) for relative_path in files):
        split_patterns["train"] = _WSJCAM0_CLEAN_TRAINING

    parts: dict[str, list[Utterance]] = defaultdict(list)
    findings = []
    for relative_path, audio in files.items():
        split = _matching_split(relative_path, split_patterns)
        match = _REVERB_AUDIO.search(relative_path)
        if split is None or match is None:
            continue
        transcript_id = match["mc_wsj_av_id"] or match["wsjcam0_id"]
        if transcript_id not in texts:
            message = f"{audio}: no .dot or .mlf file has {transcript_id!r}. It is not used."
            findings.append(Finding("no transcript", message))
            continue
        utterance = Utterance.listed(
            where=str(audio),
            name=relative_path.rpartition(".")[0],
            speaker=_reverb_speaker(transcript_id, relative_path),
            text=texts[transcript_id],
            audio=audio,
        )
        parts[split].append(utterance)
    return Layout(dict(parts), lm=_find_by_ending(files, _REVERB_LM), findings=findings)


def _matching_split(relative_path: str, split_patterns: dict[str, str]) -> str | None:
    for split, pattern in split_patterns.items():
        if re.match(pattern, relative_path):
            return split
    return None


def _reverb_speaker(transcript_id: str, relative_path: str) -> str:
    """Return the speaker's id. The near and far recordings of one person are two speakers."""
    speaker = transcript_id[:_SPEAKER_ID_LENGTH]
    distance = re.search(r"near|far", relative_path)
    return f"{speaker}-{distance[0]}" if distance else speaker


def _read_transcripts(files: Iterable[Path]) -> dict[str, str]:
    """Return the transcripts in all ``.dot`` and ``.mlf`` files, by lower-case utterance id."""
    texts: dict[str, str] = {}
    for path in files:
        suffix = path.suffix.lower()
        if suffix == ".dot":
            texts |= _read_dot(path)
        elif suffix == ".mlf":
            texts |= _read_mlf(path)
    return texts


def _read_dot(path: Path) -> dict[str, str]:
    """Read the ``WORDS (id)`` lines of a ``.dot`` file, and ignore any others."""
    texts = {}
    for _, line in read_lines(path):
        id_match = re.search(r"\((\w+)\)$", line)
        if id_match:
            texts[id_match[1].lower()] = _strip_markup(line[: id_match.start()])
    return texts


def _read_mlf(path: Path) -> dict[str, str]:
    """Read an HTK master label file, where a ``"*/ID.lab"`` line precedes each transcript."""
    texts = {}
    utterance_id = None
    for _, line in read_lines(path):
        id_match = re.fullmatch(r'".*?(\w{1,99})\*?\.lab"', line)
        if id_match:
            utterance_id = id_match[1].lower()
            texts[utterance_id] = ""
        elif utterance_id is not None:
            texts[utterance_id] += " " + _strip_markup(line)
    return texts


def _strip_markup(text: str) -> str:
    """Reduce WSJ's detailed orthography to its words, with ``<NOISE>`` for noises between them."""
    words = []
    for token in re.sub(r"[\\`:*]", "", text).split():
        if re.fullmatch(r"\[\w+\]", token):
            words.append("<NOISE>")
        elif not re.fullmatch(r"\[.*\]|[~.]", token):  # drops noises during a word, and pauses
            words.append(token.strip("<>").replace("%PERCENT", "PERCENT"))
    return " ".join(words)
