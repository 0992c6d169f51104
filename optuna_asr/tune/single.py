"""``optuna-asr run``: one system, built in this process."""

from pathlib import Path
from typing import Any

from optuna_asr.errors import StudyError
from optuna_asr.flow import Event
from optuna_asr.flow.eviction import CacheEvictor
from optuna_asr.processes import adopt_orphans, interruptible
from optuna_asr.tune import export as exports
from optuna_asr.tune.display import activity, say
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.ledger import Ledger
from optuna_asr.tune.records import as_values
from optuna_asr.wrapped.results import CommandError


def run(experiment: Experiment, cache_limit: float | None, export: Path | None) -> dict[str, Any]:
    exports.check_target(export)
    adopt_orphans()
    ledger = Ledger()

    def listen(event: Event) -> None:
        record = ledger.add(event)
        if record and event.kind == "done" and not event.cached:
            say(f"  {record.name}: {event.seconds:.1f} s")

    if experiment.corpus:
        say(experiment.corpus.summary)
    try:
        title, live = f"Running {experiment.recipe.name}", not experiment.wrapped
        with interruptible("goes on from the last finished stage"), activity(title, ledger, live):
            system = experiment.evaluate({}, True, listen)["system"]
    except (FloatingPointError, MemoryError, CommandError) as error:
        raise StudyError(f"{ledger.activity} failed: {str(error) or 'out of memory'}") from None
    if export and "acoustic_model" in system:
        system["model"] = str(exports.export(Path(system["model"]), export))
    elif export:
        say(exports.NO_RECOGNIZER)
    CacheEvictor(experiment.store, cache_limit).added(0)
    corpus = experiment.corpus and experiment.corpus.name
    system = as_values(system) if experiment.wrapped else system
    return {"corpus": corpus, **system, "stages": ledger.summary()}
