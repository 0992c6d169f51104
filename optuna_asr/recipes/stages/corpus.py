"""A corpus as recipes get it: checked, split, and written as Lhotse manifests."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from optuna_asr.asr.data.audio import stamps
from optuna_asr.asr.data.audit import Segment
from optuna_asr.errors import InputError
from optuna_asr.flow import CorpusOptions, File, Store, digest, stage, workdir
from optuna_asr.recipes.stages.survey import Survey


@dataclass(frozen=True)
class Split:
    """A Lhotse manifest of cuts. ``key`` stands for its audio and text, wherever they lie."""

    manifest: Path
    key: str
    hours: float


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
        if (store.device, store.backend) != ("cpu", "builtin"):
            from optuna_asr.asr.device import check_device
            from optuna_asr.asr.sequence.k2_backend import load_k2

            check_device(store.device)
            if store.backend == "k2":
                load_k2()
        survey = Survey.of(options, store)
        if fatal := [finding.message for finding in survey.findings if finding.fatal]:
            more = f" `optuna-asr check` lists {len(fatal) - 1} more." * (len(fatal) > 1)
            raise InputError(fatal[0] + more)
        assert survey.language
        train, dev, test = (
            store.run(dataset(_Listing.of(survey.splits[name]), name == "train"))
            for name in ("train", "dev", "test")
        )
        content = train, dev, test, survey.language.lexicon, survey.language.lm
        return cls(survey.name, digest(*content), *content, _describe(survey))


def _describe(survey: Survey) -> str:
    figures = survey.summary()
    sizes = ", ".join(f"{n} {60 * part['hours']:.0f} min" for n, part in figures["splits"].items())
    lines = [
        f"Corpus {survey.name}: {sizes}; {figures['vocabulary']} words, "
        f"{1 - figures['splits']['dev']['coverage']:.1%} of dev outside them",
        *(f"  {note}" for note in survey.notes),
    ]
    first = {finding.kind: finding.message for finding in reversed(survey.findings)}
    for kind, count in Counter(finding.kind for finding in survey.findings).items():
        more = f" `optuna-asr check` lists {count - 1} more." * (count > 1)
        lines.append(f"Warning, {kind}: {first[kind]}{more}")
    return "\n".join(lines)


@dataclass(frozen=True)
class _Listing:
    segments: list[Segment]
    key: str

    @classmethod
    def of(cls, segments: list[Segment]) -> Self:
        paths = sorted({s.audio.path for s in segments})
        content = [_content(s, s.audio.path) for s in segments]
        return cls(segments, digest(content, [stamps(path, "file") for path in paths]))


def _content(segment: Segment, audio: str | None) -> dict[str, Any]:
    """Return what identifies a segment. Stored studies hold a digest of this: keep it as it is."""
    u = segment.utterance
    fields = {name: getattr(u, name) for name in ("id", "speaker", "words", "start", "duration")}
    return fields | {"audio": audio} | ({"channel": u.channel} if u.channel else {})


@stage
def dataset(listing: _Listing, training: bool) -> Split:
    from optuna_asr.asr.data.manifests import write_manifest  # Lhotse loads torch

    paths = {s.audio.path for s in listing.segments if not s.audio.fault}
    digests = {path: File.of(Path(path)).key for path in paths}
    used = [s for s in listing.segments if s.trainable or not training]
    write_manifest(used, digests, manifest := workdir() / "cuts.jsonl.gz")
    content = [_content(s, digests.get(s.audio.path)) for s in listing.segments]
    return Split(manifest, digest(content), sum(s.seconds for s in used) / 3600)
