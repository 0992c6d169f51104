"""GMM-HMMs, and the feature transforms that are estimated with them."""

import tempfile
from pathlib import Path

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.lda import Projection, estimate_projection
from optuna_asr.asr.gmm.model import GmmHmm
from optuna_asr.asr.gmm.model import align as align_transcripts
from optuna_asr.asr.gmm.sat import AdaptedGmm, train_adapted
from optuna_asr.asr.gmm.train import GmmSettings, tie_states, train_monophones, train_triphones
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.language.lexicon import Lexicon
from optuna_asr.asr.language.transcripts import TranscriptGraphs
from optuna_asr.asr.progress import watching
from optuna_asr.flow import progress, report, stage, workdir
from optuna_asr.recipes.stages.skipped import name_skipped


@stage
def monophones(features: Features, transcripts: TranscriptGraphs, lexicon: Lexicon) -> GmmHmm:
    with watching(progress):
        return train_monophones(features, transcripts, lexicon, report)


@stage
def triphones(
    features: Features,
    transcripts: TranscriptGraphs,
    lexicon: Lexicon,
    alignment: Alignment,
    settings: GmmSettings,
) -> GmmHmm:
    tree = tie_states(features, alignment, len(lexicon.phones), settings.states)
    with watching(progress):
        return train_triphones(tree, features, transcripts, alignment, settings, report)


@stage
def align(model: GmmHmm, features: Features, transcripts: TranscriptGraphs) -> Alignment:
    with watching(progress):
        alignment = align_transcripts(model, features, transcripts)
    aligned = set(alignment.aligned(features).tolist())
    unaligned = [span for i, span in enumerate(features.spans) if i not in aligned]
    report(0, unaligned=name_skipped(unaligned, features.spans, why="could not be aligned"))
    return alignment


@stage
def lda_mllt(
    cepstra: Features, model: GmmHmm, alignment: Alignment, left: int, right: int
) -> Projection:
    return estimate_projection(cepstra, alignment.speech_pdfs(model.tree), left, right)


@stage
def speaker_adaptive(
    features: Features,
    transcripts: TranscriptGraphs,
    lexicon: Lexicon,
    alignment: Alignment,
    settings: GmmSettings,
) -> AdaptedGmm:
    with tempfile.TemporaryDirectory(dir=workdir()) as scratch, watching(progress):
        return train_adapted(
            features,
            transcripts,
            alignment,
            settings,
            phones=len(lexicon.phones),
            scratch=Path(scratch),
            report=report,
        )


@stage
def training_fmllr(features: Features, model: AdaptedGmm) -> Features:
    with watching(progress):
        return model.training_features(features, workdir())
