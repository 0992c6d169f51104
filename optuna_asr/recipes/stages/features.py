"""Running a front end's steps on a split."""

from optuna_asr.asr.data.cuts import Split
from optuna_asr.asr.frontend.features import Features, Span
from optuna_asr.asr.frontend.normalise import Normalise
from optuna_asr.asr.frontend.pipeline import Pipeline, Step, apply_step
from optuna_asr.asr.progress import watching
from optuna_asr.errors import InputError
from optuna_asr.flow import progress, stage, workdir
from optuna_asr.recipes.stages.skipped import name_skipped


@stage
def features(split: Split, pipeline: Pipeline, whole: bool) -> Features:
    """Run the steps from the audio on. ``whole`` is as for :meth:`Pipeline.run`."""
    damaged = []

    def note_damage(span: Span, error: InputError) -> None:
        damaged.append(span)

    with watching(progress):
        result = pipeline.run(split.sources(), workdir(), whole=whole, on_error=note_damage)
    name_skipped(damaged, among=result.spans, why="have damaged audio, and are taken as empty")
    return result


@stage
def normalisation(features: Features, step: Normalise, prior_seconds: float) -> Normalise:
    return step.with_prior(features, prior_seconds)


@stage
def apply(step: Step, features: Features) -> Features:
    with watching(progress):
        return apply_step(step, features, workdir())
