"""A corpus as it sounds in reverberant rooms."""

from dataclasses import dataclass, replace
from typing import Any, Self

from optuna_asr.asr.data.cuts import CutTransform
from optuna_asr.asr.data.reverberate import HeldOutRooms, TrainingRooms
from optuna_asr.asr.data.rooms import Rooms, find_responses, read_response, simulate_responses
from optuna_asr.asr.progress import watching
from optuna_asr.corpus.language import input_file
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.flow import File, Store, digest, progress, stage, workdir
from optuna_asr.recipes.stages.corpus import Corpus


@dataclass(frozen=True)
class ReverberantCorpus(Corpus):
    """Annotate ``corpus`` with this for multi-condition training, and a WER for each condition."""

    @classmethod
    def open(cls, options: CorpusOptions, store: Store) -> Self:
        paths = find_responses(options.rirs) if options.rirs else {}
        files = {room: [input_file(path) for path in paths[room]] for room in paths}
        job = rooms(files)
        chosen = store.run(job)
        training = _Keyed(TrainingRooms(chosen), key=digest(TrainingRooms, job))
        held_out = _Keyed(HeldOutRooms(chosen), key=digest(HeldOutRooms, job))

        dry = super().open(replace(options, rirs=None), store)
        kind = "measured" if files else "simulated"
        summary = (
            f"Training in {len(chosen.training)} {kind} rooms; dev and test each in "
            f"{', '.join(chosen.conditions)}"
        )
        return replace(
            dry,
            name=f"{dry.name}-{kind}-rooms",
            key=digest(dry.key, files),
            train=dry.train.then(training),
            dev=dry.dev.then(held_out),
            test=dry.test.then(held_out),
            summary=f"{dry.summary}\n{summary}",
        )


@dataclass(frozen=True)
class _Keyed:
    """A transform that holds paths, with a key that stands for what is in those files."""

    transform: CutTransform
    key: str

    def __call__(self, cuts: Any) -> Any:
        return self.transform(cuts)


@stage
def rooms(files: dict[str, list[File]]) -> Rooms:
    """Save the measured responses of each room, or else simulated ones, and hold some rooms out."""
    first_with_content: dict[str, tuple[str, File]] = {}
    for room, responses in files.items():
        for file in responses:
            other_room, other = first_with_content.setdefault(file.key, (room, file))
            if other_room != room:
                raise InputError(f"{file.path} is a copy of {other.path}, but in another room.")
    measured = {room: [read_response(file.path) for file in files[room]] for room in files}
    with watching(progress):
        return Rooms.write(measured or simulate_responses(), workdir())
