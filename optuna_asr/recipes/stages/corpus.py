"""Opening a corpus: everything about it that can be checked before any training."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

from optuna_asr.asr.data import download
from optuna_asr.asr.data.layouts import DEMO, Utterance, read_layout
from optuna_asr.asr.data.splits import split
from optuna_asr.asr.data.text import unreadable
from optuna_asr.asr.graph.arpa import clean_arpa, unigrams
from optuna_asr.asr.graph.lexicon import read_lexicon
from optuna_asr.errors import InputError
from optuna_asr.flow import CorpusOptions, File, Store, digest, stage, workdir


@dataclass(frozen=True)
class Split:
    """A Lhotse manifest of cuts. ``key`` stands for its audio and text, wherever they lie."""

    manifest: Path
    key: str
    hours: float


@dataclass(frozen=True)
class Language:
    """A lexicon, and a checked copy of the LM cut down to the ``vocabulary`` that both have."""

    lexicon: File
    lm: File
    vocabulary: list[str]


@dataclass(frozen=True)
class Corpus:
    """What a recipe's ``corpus`` argument receives."""

    name: str
    key: str
    train: Split
    dev: Split
    test: Split
    lexicon: File
    lm: File
    summary: str
    preload: ClassVar[tuple[str, ...]] = ("optuna_asr.recipes.stages.preload",)

    @classmethod
    def open(cls, options: CorpusOptions, store: Store) -> Self:
        if options.rirs:
            raise InputError("--rirs has no effect on this recipe. It is for reverb.")
        if store.device != "cpu":
            from optuna_asr.asr.device import check_device

            check_device(store.device)
        root = _locate(options.corpus)
        layout = read_layout(root)
        splits = split(
            layout.parts,
            options.dev_speakers or layout.dev_speakers,
            options.test_speakers or layout.test_speakers,
        )
        lexicon = _given(options.lexicon or layout.lexicon, "--lexicon", root)
        lm = _given(options.lm or layout.lm, "--lm", root)
        lang = store.run(language(lexicon, lm))
        vocabulary = set(lang.vocabulary)
        known = {
            name: [word in vocabulary for utterance in utterances for word in utterance.words]
            for name, utterances in splits.items()
        }
        if not any(known["train"]) or not any(known["dev"]):
            raise InputError(
                f"The transcripts of {root} use no word that is in both {lexicon.path} "
                f"and {lm.path}."
            )
        parts = {name: store.run(dataset(_Listing.of(part))) for name, part in splits.items()}
        name = "demo" if root == DEMO else re.sub(r"[^\w.-]", "_", root.resolve().name)
        sizes = ", ".join(f"{n} {60 * part.hours:.0f} min" for n, part in parts.items())
        unknown = known["dev"].count(False) / len(known["dev"])
        summary = (
            f"Corpus {name}{' (synthetic speech)' * (root == DEMO)}: {sizes}; "
            f"{len(vocabulary)} words, {unknown:.1%} of dev outside them"
        )
        content = parts["train"], parts["dev"], parts["test"], lang.lexicon, lang.lm
        return cls(name, digest(*content), *content, summary)


def _locate(name: str) -> Path:
    if name == "an4" and not Path("an4/etc").is_dir():
        return download.fetch(download.AN4)
    return DEMO if name == "demo" else Path(os.path.expanduser(name))  # noqa: PTH111


def _given(path: Path | None, option: str, root: Path) -> File:
    if path is None:
        raise InputError(f"{root} brings no file for {option}. Pass one.")
    return input_file(path)


def input_file(path: Path) -> File:
    try:
        return File.of(path)
    except OSError as error:
        raise unreadable(path, error) from None


@dataclass(frozen=True)
class _Listing:
    """Utterances, keyed by what their files look like from outside, which is quick to find."""

    utterances: list[Utterance]
    key: str

    @classmethod
    def of(cls, utterances: list[Utterance]) -> Self:
        try:
            stats = [Path(u.audio).stat() for u in utterances]
        except OSError as error:
            raise unreadable(error.filename, error) from None
        stamps = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
        return cls(utterances, digest([vars(u) for u in utterances], stamps))


@stage
def dataset(listing: _Listing) -> Split:
    from optuna_asr.asr.data.manifests import write_manifest  # Lhotse loads torch

    manifest = workdir() / "cuts.jsonl.gz"
    seconds = write_manifest(listing.utterances, manifest)
    audio = {path: File.of(Path(path)).key for path in {u.audio for u in listing.utterances}}
    content = [vars(replace(u, audio=audio[u.audio])) for u in listing.utterances]
    return Split(manifest, digest(content), seconds / 3600)


@stage
def language(lexicon: File, lm: File) -> Language:
    entries, arpa = read_lexicon(lexicon.path), workdir() / "lm.arpa"
    clean_arpa(lm.path, entries.pronunciations, arpa)
    entries.write(copy := workdir() / "lexicon.txt")
    return Language(File.of(copy), File.of(arpa), unigrams(arpa))
