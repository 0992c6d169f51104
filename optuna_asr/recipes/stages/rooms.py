"""A corpus as it sounds in reverberant rooms."""

from dataclasses import dataclass, replace
from typing import Self

from optuna_asr.asr.data.rooms import Rooms, find_responses, read_response, simulate_responses
from optuna_asr.errors import InputError
from optuna_asr.flow import CorpusOptions, File, Store, digest, stage, workdir
from optuna_asr.recipes.stages.corpus import Corpus, Split
from optuna_asr.recipes.stages.language import input_file


@dataclass(frozen=True)
class ReverberantCorpus(Corpus):
    """Annotate ``corpus`` with this for multi-condition training, and a WER for each condition."""

    @classmethod
    def open(cls, options: CorpusOptions, store: Store) -> Self:
        found = find_responses(options.rirs) if options.rirs else {}
        files = {room: [input_file(path) for path in paths] for room, paths in found.items()}
        job = rooms(files)
        chosen = store.run(job)
        dry = Corpus.open(replace(options, rirs=None), store)
        splits = {}
        for name in ("train", "dev", "test"):
            wet = reverberate(getattr(dry, name), job, name == "train")
            splits[name] = replace(store.run(wet), key=wet.key)
        kind = "measured" if files else "simulated"
        summary = (
            f"{dry.summary}\nTraining in {len(chosen.training)} {kind} rooms; dev and test each "
            f"in {', '.join(chosen.conditions)}"
        )
        name, key = f"{dry.name}-{kind}-rooms", digest(dry.key, files)
        return cls(name, key, lexicon=dry.lexicon, lm=dry.lm, summary=summary, **splits)


@stage
def rooms(files: dict[str, list[File]]) -> Rooms:
    seen: dict[str, tuple[str, File]] = {}
    for room, own in files.items():
        for file in own:
            other, twin = seen.setdefault(file.key, (room, file))
            if other != room:
                raise InputError(f"{file.path} is a copy of {twin.path}, but in another room.")
    responses = {room: [read_response(file.path) for file in own] for room, own in files.items()}
    return Rooms.write(responses or simulate_responses(), workdir())


@stage
def reverberate(split: Split, rooms: Rooms, training: bool) -> Split:
    from optuna_asr.asr.data.reverberate import for_evaluation, for_training  # Lhotse loads torch

    manifest = workdir() / "cuts.jsonl.gz"
    (for_training if training else for_evaluation)(split.manifest, rooms, manifest)
    copies = 1 if training else len(rooms.conditions)
    return replace(split, manifest=manifest, hours=copies * split.hours)
