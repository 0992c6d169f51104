"""A corpus as recipes get it: checked, split, and written as Lhotse manifests."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from optuna_asr.archive import file_digest
from optuna_asr.asr.data.audio import stamps
from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.data.cuts import Manifest, Split, suitable_rate, write_manifest
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.data.transforms import EachFileAlone
from optuna_asr.asr.pretrained.checkpoint import Checkpoint
from optuna_asr.corpus.check import CorpusCheck
from optuna_asr.corpus.opening import first_of, warnings_of
from optuna_asr.corpus_options import CorpusOptions, Speakers
from optuna_asr.errors import InputError
from optuna_asr.flow import File, Store, digest, stage, workdir
from optuna_asr.terminal import duration

_LISTER = "optuna-asr check"


@dataclass(frozen=True)
class Corpus:
    """What a recipe's ``corpus`` argument receives.

    Attributes:
        name: Its name in studies and messages.
        key: Stands for its audio, text, splits, lexicon and LM.
        train: The cuts to train on. ``dev`` and ``test`` are those to score.
        lexicon: The pronunciations, checked and normalised. ``lm`` is the same for the ARPA file.
        text_rules: How its transcripts were made into words.
        speakers: The value of ``--speakers``, or None if it is left to the recipe.
        summary: Lines for the user on its size, on what was chosen, and on its faults.
        checkpoint: The pretrained model of ``--model``, if the corpus's type takes one.
    """

    name: str
    key: str
    train: Split
    dev: Split
    test: Split
    lexicon: File
    lm: File
    text_rules: TextRules
    speakers: Speakers | None
    summary: str
    checkpoint: Checkpoint | None = field(default=None, kw_only=True)
    preload: ClassVar[tuple[str, ...]] = ("optuna_asr.recipes.stages.preload",)

    @classmethod
    def open(cls, options: CorpusOptions, store: Store) -> Self:
        if options.model:
            raise InputError("--model has no effect on this recipe. Use pretrained or mgb-ng.")
        if options.language:
            raise InputError("--language has no effect on this recipe. It is for pretrained.")
        check_options(options, store)
        return cls.of(checked(options, store), options, store)

    @classmethod
    def of(cls, check: CorpusCheck, options: CorpusOptions, store: Store) -> Self:
        assert check.language
        train, dev, test = (
            store.run(dataset(_Listing.of(check.splits[name]), training=name == "train"))
            for name in ("train", "dev", "test")
        )
        return cls(
            name=check.name,
            key=digest(train, dev, test, check.language.lexicon, check.language.lm),
            train=Split(train),
            dev=Split(dev),
            test=Split(test),
            lexicon=check.language.lexicon,
            lm=check.language.lm,
            text_rules=check.text_rules,
            speakers=options.speakers,
            summary=describe(check, _vocabulary(check), check.notes),
        )

    @property
    def settings(self) -> dict[str, str]:
        """What a study records besides the corpus's key."""
        checkpoint = self.checkpoint
        return {"--model": f"{checkpoint.name}@{checkpoint.revision}"} if checkpoint else {}

    def with_speakers(self, speakers: Speakers) -> Self:
        return replace(self, speakers=speakers)

    @property
    def by_speaker(self) -> bool:
        """Whether a speaker's files may be pooled. They may unless the user or recipe says no."""
        return self.speakers != "file"

    def grouped(self, split: Split) -> Split:
        """Return a split with the speakers that may be pooled."""
        return split if self.by_speaker else split.then(EachFileAlone())


def checked(options: CorpusOptions, store: Store) -> CorpusCheck:
    """Check a corpus, and raise if a study cannot use it."""
    check = CorpusCheck.of(options, store)
    if fatal := [finding for finding in check.findings if finding.fatal]:
        raise InputError(first_of(fatal, _LISTER))
    return check


def check_options(options: CorpusOptions, store: Store) -> None:
    """Raise now, and not after the shared stages, if an option is of no use or cannot be met."""
    if options.rirs:
        raise InputError("--rirs has no effect on this recipe. It is for reverb.")
    if (store.device, store.backend) == ("cpu", "builtin"):
        return
    from optuna_asr.asr.device import check_device  # these load torch
    from optuna_asr.asr.sequence.k2_backend import load_k2

    check_device(store.device)
    if store.backend == "k2":
        load_k2()


def _vocabulary(check: CorpusCheck) -> str:
    summary = check.summary()
    unknown_share = 1 - summary["splits"]["dev"]["coverage"]
    return f"{summary['vocabulary']} words, {unknown_share:.1%} of dev outside them"


def describe(check: CorpusCheck, vocabulary: str, notes: list[str]) -> str:
    """Return lines on a corpus's size and ``vocabulary``, the ``notes``, and its faults."""
    seconds = {name: sum(s.seconds for s in check.used(name)) for name in check.splits}
    sizes = ", ".join(f"{name} {duration(seconds[name])}" for name in seconds)
    lines = [f"Corpus {check.name}: {sizes}; {vocabulary}"]
    lines += [f"  {note}" for note in notes]
    return "\n".join(lines + warnings_of(check.findings, _LISTER))


@dataclass(frozen=True)
class _Listing:
    """Segments, keyed by the sizes and dates of their files, which are quick to find."""

    segments: list[Segment]
    key: str

    @classmethod
    def of(cls, segments: list[Segment]) -> Self:
        paths = sorted({segment.audio.path for segment in segments})
        content = [_content(segment, audio=segment.audio.path) for segment in segments]
        return cls(segments, digest(content, [stamps(path, "file") for path in paths]))


def _content(segment: Segment, audio: str | None) -> dict[str, Any]:
    """Return what identifies a segment. Stored studies hold a digest of this: keep it as it is."""
    utterance = segment.utterance
    content: dict[str, Any] = {
        "id": utterance.id,
        "speaker": utterance.speaker,
        "words": utterance.words,
        "start": utterance.start,
        "duration": utterance.duration,
        "audio": audio,
    }
    if utterance.channel:
        content["channel"] = utterance.channel
    return content


@stage
def dataset(listing: _Listing, training: bool) -> Manifest:
    """Write a split's cuts. For ``training``, leave out those that cannot be trained on."""
    paths = {segment.audio.path for segment in listing.segments if not segment.audio.fault}
    digests = {path: file_digest(Path(path)) for path in paths}
    used = [segment for segment in listing.segments if segment.trainable or not training]
    path = workdir() / "cuts.jsonl.gz"
    write_manifest(used, digests, path)
    return Manifest(
        path=path,
        key=digest([_content(s, audio=digests.get(s.audio.path)) for s in listing.segments]),
        hours=sum(segment.seconds for segment in used) / 3600,
        rate=suitable_rate(used),
    )
