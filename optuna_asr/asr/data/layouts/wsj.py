"""The Wall Street Journal discs, and the REVERB challenge's data, which uses its prompts."""

import re
from collections.abc import Iterable
from pathlib import Path

from optuna_asr.asr.data.layouts.files import audio_by_name, walk
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Finding, Layout, Utterance
from optuna_asr.errors import InputError

_INDICES = {
    "train": ("wsj0/doc/indices/train/tr_s_wv1.ndx", "wsj1/doc/indices/si_tr_s.ndx"),  # si284
    "dev": ("wsj1/doc/indices/h1_p0.ndx",),  # dev93
    "test": ("wsj0/doc/indices/test/nvp/si_et_20.ndx",),  # eval92
}
# The first microphone of the first array. The simulated sets also hold clean copies.
_REVERB = {
    "train": r"reverb_wsjcam0_tr/",
    "dev": r"reverb_wsjcam0_dt/(?!.*cln_test)|mc_wsj_av_dev/.*array1-1_",
    "test": r"reverb_wsjcam0_et/(?!.*cln_test)|mc_wsj_av_eval/.*array1-1_",
}


def read(root: Path) -> Layout | None:
    """The discs as folders such as ``11-13.1``, or merged into ``wsj0`` and ``wsj1``."""
    names = (path.name.lower() for pattern in ("*", "*/1[13]-*") for path in root.glob(pattern))
    if not any(re.fullmatch(r"wsj[01]|1[13]-\d+\.1", name) for name in names):
        return None
    files = {path.as_posix().lower(): path for path in walk(root)}

    def find(end: str) -> Path | None:
        return next((path for name, path in files.items() if name.endswith(f"/{end}")), None)

    audio, texts = audio_by_name(files.values()), _transcripts(files.values())
    parts: dict[str, list[Utterance]] = {}
    for part, index in ((part, find(end)) for part, ends in _INDICES.items() for end in ends):
        for number, line in read_lines(index) if index else ():
            # Some indices name the wrong disc, but an utterance's name is unique on all of them.
            name = line.lower().rpartition("/")[2].removesuffix(".wv1")
            if line[0] == ";" or (part == "train" and name.startswith("401")):
                continue  # speaker 401 is left out of the standard sets
            if name not in texts:
                raise InputError(f"{index}:{number}: no .dot file has a transcript of {name!r}.")
            said = name, name[:3], texts[name], audio.get(name, root / f"{name}.wv1")
            parts.setdefault(part, []).append(Utterance.listed(f"{index}:{number}", *said))
    return Layout(parts, lm=find("base_lm/bcb20onp.z")) if parts else None


def read_reverb(root: Path) -> Layout | None:
    """``REVERB_WSJCAM0_{tr,dt,et}`` and ``MC_WSJ_AV_{Dev,Eval}``, with WSJCAM0 beside them.

    Unless the challenge's script has made the first, training is on WSJCAM0's clean speech.
    """
    if not any(
        re.match("reverb_wsjcam0_|mc_wsj_av_", path.name.lower()) for path in root.glob("*")
    ):
        return None
    files = {path.relative_to(root).as_posix().lower(): path for path in walk(root)}
    texts, patterns = _transcripts(files.values()), dict(_REVERB)
    if not any(re.match(patterns["train"], name) for name in files):
        patterns["train"] = r".*primary_microphone/si_tr/"
    layout = Layout({}, lm=next((p for n, p in files.items() if n.endswith("bcb05cnp.z")), None))
    for name, audio in files.items():
        part = next((part for part, pattern in patterns.items() if re.match(pattern, name)), None)
        match = re.search(r"(?:_(t\w{6,7})|/([a-z0-9]{8})(?:_ch1)?)\.(wav|wv1)$", name)
        if not (part and match):
            continue
        if (key := match[1] or match[2]) not in texts:
            message = f"{audio}: no .dot or .mlf file has {key!r}. It is not used."
            layout.findings.append(Finding("no transcript", message))
            continue
        speaker = "-".join([key[:3], *re.findall(r"near|far", name)[:1]])
        said = Utterance.listed(str(audio), name[:-4], speaker, texts[key], audio)
        layout.parts.setdefault(part, []).append(said)
    return layout


def _transcripts(files: Iterable[Path]) -> dict[str, str]:
    """Read all ``.dot`` files and HTK master label files."""
    texts: dict[str, str] = {}
    for path in files:
        kind, name = path.suffix.lower(), ""
        for _, line in read_lines(path) if kind in (".dot", ".mlf") else ():
            if kind == ".dot" and (match := re.search(r"\((\w+)\)$", line)):
                texts[match[1].lower()] = _spoken(line[: match.start()])
            elif kind == ".mlf" and (match := re.fullmatch(r'".*?(\w{1,99})\*?\.lab"', line)):
                texts[name := match[1].lower()] = ""
            elif name:
                texts[name] += " " + _spoken(line)
    return texts


def _spoken(text: str) -> str:
    """Keep the words, and the noises that stand between words, of WSJ's detailed orthography."""
    words = []
    for word in re.sub(r"[\\`:*]", "", text).split():
        if re.fullmatch(r"\[\w+\]", word):
            words.append("<NOISE>")
        elif not re.fullmatch(r"\[.*\]|[~.]", word):  # noises during a word, and pauses
            words.append(word.strip("<>").replace("%PERCENT", "PERCENT"))
    return " ".join(words)
