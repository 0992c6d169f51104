"""Hybrid networks. Importing this loads torch."""

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.language.lexicon import Lexicon
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import Architecture
from optuna_asr.asr.nnet.targets import Targets, TargetSettings, make_targets
from optuna_asr.asr.nnet.train_frame import FrameTraining, train_frames
from optuna_asr.asr.nnet.train_sequence import SequenceTraining, train_sequences
from optuna_asr.flow import backend, device, report, stage
from optuna_asr.recipes.stages.score import Search
from optuna_asr.recipes.stages.skipped import name_skipped

# A narrow search ranks checkpoints as a full one does, in a third of the time on a large graph.
_CHECKPOINT_ACTIVE = 1000


@stage
def targets(
    features: Features,
    aligned_features: Features,
    alignment: Alignment,
    lexicon: Lexicon,
    settings: TargetSettings,
) -> Targets:
    return make_targets(features, aligned_features, alignment, settings, phones=len(lexicon.phones))


@stage
def frame_train(
    features: Features, targets: Targets, architecture: Architecture, settings: FrameTraining
) -> Hybrid:
    return train_frames(features, targets, architecture, settings, device=device(), report=report)


@stage
def sequence_train(
    model: Hybrid,
    features: Features,
    targets: Targets,
    dev: Features,
    search: Search,
    settings: SequenceTraining,
) -> Hybrid:
    def dev_wer(checkpoint: Hybrid) -> float:
        return search.score(checkpoint, dev, max_active=_CHECKPOINT_ACTIVE).wer

    best, skipped = train_sequences(
        model,
        features,
        targets,
        dev_wer,
        settings,
        device=device(),
        backend=backend(),
        report=report,
    )
    why = "were too long for sequence training, or had no path in it"
    name_skipped((features.spans[i] for i in skipped), among=features.spans, why=why)
    return best
