"""Recognising a corpus on disk and listing its utterances. No audio is opened here."""

from dataclasses import replace
from pathlib import Path

from optuna_asr.asr.data.layouts import folders, kaldi, lhotse, mgb, rm, sphinx, table, wsj
from optuna_asr.asr.data.layouts.files import if_exists
from optuna_asr.asr.data.utterance import Layout
from optuna_asr.errors import InputError

DEMO = Path(__file__).parents[1] / "demo"

# Tried in order, the most specific first. A reader returns None if the layout is not its own.
_FOLDER_READERS = (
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
_FILE_READERS = (lhotse.read, table.read)


def read_layout(root: Path) -> Layout:
    """List a corpus's utterances, and find its lexicon, LM and speaker lists.

    Args:
        root: The corpus's folder, or a single table or Lhotse manifest.
    """
    if not root.exists():
        raise InputError(
            f"{root}: no such corpus folder or file. --corpus takes demo, an4 or a path."
        )
    root = root.resolve()
    layout = _read_first_matching_layout(root)
    folder = root if root.is_dir() else root.parent
    return _with_language_files(layout, folder)


def _read_first_matching_layout(root: Path) -> Layout:
    readers = _FOLDER_READERS if root.is_dir() else _FILE_READERS
    for read in readers:
        layout = read(root)
        if layout is not None:
            return layout
    raise InputError(
        f"{root}: no known corpus layout. Expected Lhotse manifests, Kaldi data directories, a "
        "table of audio and text, audio with text files beside it, or the layout of AN4, "
        "LibriSpeech, RM, WSJ, REVERB or MGB."
    )


def _with_language_files(layout: Layout, folder: Path) -> Layout:
    """Add the lexicon, LM and speaker lists that lie in the corpus's ``folder``.

    Files in ``lang/`` override those that the reader found. Files in ``folder`` itself, and then
    in Kaldi's ``local/dict/``, are used only if there are no others.
    """
    lang = folder / "lang"
    kaldi_dict = folder / "local/dict"
    fallback_lexicon = if_exists(folder / "lexicon.txt") or if_exists(kaldi_dict / "lexicon.txt")
    fallback_lm = _largest_arpa(folder) or _largest_arpa(kaldi_dict)
    return replace(
        layout,
        lexicon=if_exists(lang / "lexicon.txt") or layout.lexicon or fallback_lexicon,
        lm=_largest_arpa(lang) or layout.lm or fallback_lm,
        dev_speakers=if_exists(lang / "dev_speakers.txt") or layout.dev_speakers,
        test_speakers=if_exists(lang / "test_speakers.txt") or layout.test_speakers,
    )


def _largest_arpa(folder: Path) -> Path | None:
    candidates = [*folder.glob("*.arpa"), *folder.glob("*.arpa.gz")]
    models = sorted(path for path in candidates if path.exists())  # a link may be broken
    return max(models, key=lambda path: path.stat().st_size, default=None)
