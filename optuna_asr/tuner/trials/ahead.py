"""A second worker at the end of a study, which scores what the winner is compared with."""

import contextlib
import threading
from collections.abc import Iterator

from optuna.trial import FrozenTrial

from optuna_asr.tuner.results import Evaluation
from optuna_asr.tuner.trials.context import StudyContext
from optuna_asr.tuner.workers.task import Failure, Task

_POLL = 0.1  # seconds


@contextlib.contextmanager
def scoring_ahead(
    context: StudyContext, best: FrozenTrial, start: FrozenTrial | None
) -> Iterator[None]:
    """While the block runs, put the scores of the baseline and of the start in the cache.

    The block asks for them all the same, and finds them there. So it reports any failure.
    """
    task = _task(context, best, start)
    if task is None:
        yield
        return
    over = threading.Event()

    def work() -> None:
        with contextlib.suppress(Exception), context.start_worker(task) as worker:
            while not over.is_set():
                if isinstance(worker.receive(_POLL), Evaluation | Failure):
                    return

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _task(context: StudyContext, best: FrozenTrial, start: FrozenTrial | None) -> Task | None:
    # On a cluster, it would be one more job to queue for.
    if context.spec.workers == 1 or context.spec.launcher or best.number in context.stored.finals:
        return None
    trial = start if start and start.number not in context.stored.finals else best
    params = context.stored.point_of(trial)
    plan = context.experiment.plan(params)
    if plan.baseline or (plan.test and trial.number != best.number):
        return context.task(trial.number, params, plan, purpose="ahead", slot=1)
    return None
