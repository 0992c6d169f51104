"""Resource Management's discs (LDC93S3), as Kaldi's recipe reads them. RM has no dev set."""

import re
from pathlib import Path

from optuna_asr.asr.data.layouts.files import files_by_relative_path
from optuna_asr.asr.data.layouts.sphinx import read_transcription
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Layout, Utterance
from optuna_asr.errors import InputError

# Patterns for lower-case paths relative to the root.
_PROMPTS = r"rm1/doc/al_sents\.snr$"
# The sa and sb sentences are left out: every speaker read them, for calibration.
_TRAINING_AUDIO = r"(rm1/ind_trn|2_4_2/rm1/ind/dev_aug)/[^/]+/(?!sa\d\.|sb\d\d\.)[^/]+\.sph$"
_TEST_INDEX = r"2_4_2/rm1/doc/tests/[^/]+/\d_indtst\.ndx$"
_DICTIONARY = r"/pcdsril\.txt$"
_WORD_PAIR_GRAMMAR = r"/wp_gram\.txt$"


def read(root: Path) -> Layout | None:
    """Read the speaker-independent sets from a folder that holds ``rm1_audio1`` and the rest."""
    if not any(path.name.lower() == "rm1_audio1" for path in root.glob("*")):
        return None
    files = files_by_relative_path(root)
    prompts = _find_first(files, _PROMPTS)
    if prompts is None:
        raise InputError(f"{root} has no rm1/doc/al_sents.snr, which holds RM's transcripts.")
    texts = {line.id.lower(): line.text for line in read_transcription(prompts)}

    def utterance(audio: Path, subset: str, where: str) -> Utterance:
        """Build the utterance of a file ``SPEAKER/SENTENCE.sph``."""
        speaker = audio.parent.name.lower()
        sentence = audio.stem.lower()
        if sentence not in texts:
            raise InputError(f"{where}: {prompts} has no sentence {sentence!r}.")
        name = f"{subset}-{speaker}-{sentence}"
        return Utterance.listed(where, name, speaker, text=texts[sentence], audio=audio)

    parts: dict[str, list[Utterance]] = {"train": []}
    for audio in _find_all(files, _TRAINING_AUDIO):
        parts["train"].append(utterance(audio, subset=audio.parents[1].name, where=str(audio)))

    for index in _find_all(files, _TEST_INDEX):
        # An index is DISC/rm1/doc/tests/SUBSET/*.ndx, and its paths are relative to DISC.
        disc = index.parents[4].relative_to(root).as_posix().lower()
        for number, line in read_lines(index):
            if ";" in line:  # a comment
                continue
            relative_path = f"{disc}/{line.lower().lstrip('/')}"
            audio = files.get(relative_path, root / relative_path)
            test_utterance = utterance(audio, subset=index.parent.name, where=f"{index}:{number}")
            parts.setdefault("test", []).append(test_utterance)
    return Layout(
        parts, lexicon=_find_first(files, _DICTIONARY), lm=_find_first(files, _WORD_PAIR_GRAMMAR)
    )


def _find_all(files: dict[str, Path], pattern: str) -> list[Path]:
    return [path for name, path in files.items() if re.search(pattern, name)]


def _find_first(files: dict[str, Path], pattern: str) -> Path | None:
    matches = _find_all(files, pattern)
    return matches[0] if matches else None
