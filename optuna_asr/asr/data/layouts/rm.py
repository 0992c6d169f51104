"""Resource Management's discs (LDC93S3), as Kaldi's recipe reads them. It has no dev set."""

import re
from pathlib import Path

from optuna_asr.asr.data.layouts.files import walk
from optuna_asr.asr.data.layouts.sphinx import words_and_id
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Layout, Utterance
from optuna_asr.errors import InputError


def read(root: Path) -> Layout | None:
    if not any(path.name.lower() == "rm1_audio1" for path in root.glob("*")):
        return None
    files = {path.relative_to(root).as_posix().lower(): path for path in walk(root)}

    def find(pattern: str) -> list[Path]:
        return [path for name, path in files.items() if re.search(pattern, name)]

    if not (prompts := find(r"rm1/doc/al_sents\.snr$")):
        raise InputError(f"{root} has no rm1/doc/al_sents.snr, which holds RM's transcripts.")
    texts = {name.lower(): words for _, words, name in words_and_id(prompts[0])}

    def utterance(where: str, audio: Path, tag: str) -> Utterance:
        speaker, sentence = audio.parent.name.lower(), audio.stem.lower()
        if sentence not in texts:
            raise InputError(f"{where}: {prompts[0]} has no sentence {sentence!r}.")
        return Utterance.listed(
            where, f"{tag}-{speaker}-{sentence}", speaker, texts[sentence], audio
        )

    # Every speaker also read the sa and sb sentences, for calibration.
    spoken = find(r"(rm1/ind_trn|2_4_2/rm1/ind/dev_aug)/[^/]+/(?!sa\d\.|sb\d\d\.)[^/]+\.sph$")
    parts = {"train": [utterance(str(audio), audio, audio.parents[1].name) for audio in spoken]}
    for index in find(r"2_4_2/rm1/doc/tests/[^/]+/\d_indtst\.ndx$"):
        disc = index.parents[4].relative_to(root).as_posix().lower()
        for number, line in read_lines(index):
            if ";" not in line:
                name = f"{disc}/{line.lower().lstrip('/')}"
                said = utterance(
                    f"{index}:{number}", files.get(name, root / name), index.parent.name
                )
                parts.setdefault("test", []).append(said)
    lexicon, lm = (next(iter(find(name)), None) for name in (r"/pcdsril\.txt$", r"/wp_gram\.txt$"))
    return Layout(parts, lexicon, lm)
