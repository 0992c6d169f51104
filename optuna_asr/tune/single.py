"""``optuna-asr run``: one system, built in this process."""

from typing import Any

from optuna_asr.errors import StudyError
from optuna_asr.flow import Event
from optuna_asr.tune.display import activity, say
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.ledger import Ledger


def run(experiment: Experiment) -> dict[str, Any]:
    ledger = Ledger()

    def listen(event: Event) -> None:
        record = ledger.add(event)
        if record and event.kind == "done" and not event.cached:
            say(f"  {record.name}: {event.seconds:.1f} s")

    if experiment.corpus:
        say(experiment.corpus.summary)
    try:
        with activity(f"Running {experiment.recipe.name}", ledger):
            result = experiment.evaluate({}, True, listen)
    except (FloatingPointError, MemoryError) as error:
        raise StudyError(f"{ledger.activity} failed: {str(error) or 'out of memory'}") from None
    corpus = experiment.corpus and experiment.corpus.name
    return {"corpus": corpus, **result, "stages": ledger.summary()}
