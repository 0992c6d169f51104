"""Recognising a corpus on disk and listing its utterances. No audio is opened here."""

from dataclasses import replace
from pathlib import Path

from optuna_asr.asr.data.layouts import folders, kaldi, lhotse, mgb, rm, sphinx, table, wsj
from optuna_asr.asr.data.utterance import Layout
from optuna_asr.errors import InputError

DEMO = Path(__file__).parents[1] / "demo"
# The most particular first. Each returns None for what is not its layout.
_READERS = (
    sphinx.read,
    folders.read_librispeech,
    rm.read,
    wsj.read_reverb,
    wsj.read,
    kaldi.read,
    lhotse.read,
    mgb.read,
    table.read,
    folders.read,
)


def read_layout(root: Path) -> Layout:
    if not root.exists():
        raise InputError(
            f"{root}: no such corpus folder or file. --corpus takes demo, an4 or a path."
        )
    root = root.resolve()
    readers = _READERS if root.is_dir() else (lhotse.read, table.read)
    layout = next(filter(None, (read(root) for read in readers)), None)
    if layout is None:
        raise InputError(
            f"{root}: no known corpus layout. Expected Lhotse manifests, Kaldi data directories, a "
            "table of audio and text, audio with text files beside it, or the layout of AN4, "
            "LibriSpeech, RM, WSJ, REVERB or MGB."
        )
    folder = root if root.is_dir() else root.parent
    beside = _language_in(folder / "local/dict") | _language_in(folder)
    beside = {name: path for name, path in beside.items() if name in ("lexicon", "lm")}
    unset = {name: path for name, path in beside.items() if not getattr(layout, name)}
    return replace(layout, **unset | _language_in(folder / "lang"))  # type: ignore[arg-type]


def _language_in(folder: Path) -> dict[str, Path]:
    """Find the lexicon, the largest LM and the speaker lists."""
    models = [
        path for end in ("arpa", "arpa.gz") for path in folder.glob(f"*.{end}") if path.exists()
    ]
    names = ("lexicon", "dev_speakers", "test_speakers")
    found = {name: path for name in names if (path := folder / f"{name}.txt").exists()}
    if models:
        found["lm"] = max(sorted(models), key=lambda path: path.stat().st_size)
    return found
