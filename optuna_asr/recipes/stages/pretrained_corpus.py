"""A corpus together with the pretrained model that is to be tuned to it."""

import shutil
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from optuna_asr import defaults
from optuna_asr.asr.data.text import spoken
from optuna_asr.asr.device import rough_speed
from optuna_asr.asr.pretrained.checkpoint import Checkpoint, check_libraries
from optuna_asr.asr.pretrained.network import FRAME_SHIFT, LONGEST_SECONDS
from optuna_asr.asr.pretrained.writing import Writing
from optuna_asr.corpus import opening
from optuna_asr.corpus.check import CorpusCheck
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.flow import Store, digest
from optuna_asr.flow.store import size_of
from optuna_asr.recipes.stages import pretrained
from optuna_asr.recipes.stages.corpus import Corpus, check_options, checked, describe
from optuna_asr.recipes.stages.pretrained import Transcripts

_MOST_COPIES = 4
_FEATURE_COPIES = 3.5  # of a hybrid's training speech: three speeds, with some padding
_CACHED_HOURS = 30  # a larger corpus has fewer copies: it gets few epochs
_DISK_SHARE = 0.5  # of the free room, for the copies of one trial
_PADDING_SECONDS = 1.0  # about what the cache adds to an utterance
_SHORTEST_PIECE_LIMIT = 12.0  # seconds: training joins utterances to about this length


@dataclass(frozen=True)
class PretrainedCorpus(Corpus):
    """Annotate ``corpus`` with this to get ``--model`` and ``--language`` too.

    Attributes:
        language: As named or detected. A CTC model needs none.
        transcripts: Those of train, with their case and punctuation.
        writing: How those are written.
        copies: How many copies of train the cache is to hold.
        longest_piece: The seconds of audio that a model which is trained on it can take at once.
        speed: How fast the device is, roughly, by which the start is kept affordable.
    """

    checkpoint: Checkpoint = field(kw_only=True)
    language: str | None
    transcripts: Transcripts
    writing: Writing
    copies: int
    longest_piece: float
    speed: float
    preload: ClassVar[tuple[str, ...]] = ("optuna_asr.recipes.stages.pretrained_preload",)

    @classmethod
    def open(cls, options: CorpusOptions, store: Store) -> Self:
        check_libraries()
        check_options(options, store)
        _refuse_speakers(options)
        check = checked(options, store)
        for name in ("dev", "test"):  # a tag is nothing that such a model writes
            check.splits[name] = opening.as_references(check.splits[name], check.text_rules, set())
        checkpoint = Checkpoint.find(options.model or defaults.MODEL, options.language)
        seconds = np.array([segment.seconds for segment in check.used("train")])
        copies = _copies(seconds, checkpoint, store)

        corpus = Corpus.of(check, options, store)
        language = options.language
        if checkpoint.family == "whisper":
            language = store.run(pretrained.spoken_language(checkpoint, corpus.train, language))
        texts = {s.utterance.id: spoken(s.utterance.written) for s in check.used("train")}
        longest = float(np.clip(seconds.max(), _SHORTEST_PIECE_LIMIT, LONGEST_SECONDS))
        summary = _describe(check, checkpoint, language, is_named=bool(options.language))
        return cls(
            **vars(replace(corpus, checkpoint=checkpoint, summary=summary)),
            language=language,
            transcripts=Transcripts(texts, key=digest(texts)),
            writing=Writing.of(list(texts.values())),
            copies=copies,
            longest_piece=longest,
            speed=rough_speed(store.device),
        )

    @property
    def settings(self) -> dict[str, str]:
        return super().settings | {"--language": self.language or "unset"}


@dataclass(frozen=True)
class EncoderCorpus(Corpus):
    """Annotate ``corpus`` with this to get the ``checkpoint`` of ``--model``, if that is given."""

    @classmethod
    def open(cls, options: CorpusOptions, store: Store) -> Self:
        corpus = super().open(replace(options, model=None), store)
        if not options.model:
            return corpus
        _refuse_speakers(options)
        checkpoint = Checkpoint.find(options.model)
        _check_room(_FEATURE_COPIES * corpus.train.hours, checkpoint, np.float32, store)
        summary = f"{corpus.summary}\nThe features come from {checkpoint}"
        return replace(corpus, checkpoint=checkpoint, speakers="file", summary=summary)


def _refuse_speakers(options: CorpusOptions) -> None:
    if options.speakers == "corpus":
        raise InputError("--speakers corpus: a pretrained model takes each file alone.")


def _copies(seconds: np.ndarray, checkpoint: Checkpoint, store: Store) -> int:
    """Return the number of copies that suits the corpus. Raise if the disk cannot hold those."""
    usable = seconds[seconds <= LONGEST_SECONDS]
    if usable.sum() < seconds.sum() / 2:
        raise InputError(
            f"Most of the training speech is in utterances of over {LONGEST_SECONDS:.0f} s, which "
            "a pretrained model cannot be trained on. List shorter segments."
        )
    hours = (usable + _PADDING_SECONDS).sum() / 3600
    copies = int(np.clip(_CACHED_HOURS // hours, 1, _MOST_COPIES))
    _check_room(copies * hours, checkpoint, np.float16, store)
    return copies


def _check_room(hours: float, checkpoint: Checkpoint, dtype: DTypeLike, store: Store) -> None:
    needed = hours * 3600 / FRAME_SHIFT * checkpoint.width * np.dtype(dtype).itemsize
    room = shutil.disk_usage(store.root).free + size_of(store.root)  # the cache can be emptied
    if needed > _DISK_SHARE * room:
        raise InputError(
            f"The frozen layers' output for this corpus takes {needed / 1e9:.1f} GB, and a study "
            f"needs twice that, but {store.root} has room for {room / 1e9:.1f} GB. Name a folder "
            "on a larger disk with --cache, or use less speech."
        )


def _describe(
    check: CorpusCheck, checkpoint: Checkpoint, language: str | None, is_named: bool
) -> str:
    notes = [note for note in check.notes if "lexicon" not in note]
    notes.append(f"the model is {checkpoint}")
    if language and not is_named:
        notes.append(f"the language is taken to be {language}; --language names another")
    if not checkpoint.transcribes:
        notes.append("it has no output layer yet, so there is no baseline")
    return describe(check, "any word can be written", notes)
