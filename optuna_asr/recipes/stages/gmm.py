"""GMM-HMMs, and the feature transforms that are estimated with them."""

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm import fmllr as adaptation
from optuna_asr.asr.gmm import model as alignments
from optuna_asr.asr.gmm.lda import Projection, estimate_projection
from optuna_asr.asr.gmm.model import Alignment, GmmHmm
from optuna_asr.asr.gmm.sat import AdaptedGmm, train_adapted
from optuna_asr.asr.gmm.train import tie_states, train_monophones, train_triphones
from optuna_asr.asr.graph.lexicon import Lexicon
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.graph.transcripts import TranscriptGraphs
from optuna_asr.flow import report, stage, workdir
from optuna_asr.recipes.stages.skipped import name_skipped


@stage
def monophones(features: Features, transcripts: TranscriptGraphs, lexicon: Lexicon) -> GmmHmm:
    return train_monophones(features, transcripts, lexicon, report)


@stage
def triphones(
    features: Features,
    transcripts: TranscriptGraphs,
    lexicon: Lexicon,
    alignment: Alignment,
    states: int,
    gaussians: int,
    seed: int,
) -> GmmHmm:
    tree = tie_states(features, alignment, len(lexicon.phones), states)
    return train_triphones(tree, features, transcripts, alignment, gaussians, seed, report)


@stage
def align(model: GmmHmm, features: Features, transcripts: TranscriptGraphs) -> Alignment:
    alignment = alignments.align(model, features, transcripts)
    left = sorted(set(range(len(features))) - set(alignment.aligned(features).tolist()))
    report(0, unaligned=name_skipped(features, left, "could not be aligned"))
    return alignment


@stage
def first_pass(model: GmmHmm, features: Features, graph: PhoneGraph) -> Alignment:
    return alignments.align_blind(model, features, graph)


@stage
def lda_mllt(
    cepstra: Features, model: GmmHmm, alignment: Alignment, left: int, right: int
) -> Projection:
    return estimate_projection(cepstra, alignment.speech_pdfs(model.tree), left, right)


@stage
def project(cepstra: Features, projection: Projection) -> Features:
    return projection.apply(cepstra, workdir())


@stage
def fmllr(features: Features, model: GmmHmm, alignment: Alignment) -> Features:
    return adaptation.adapted(features, model, alignment, workdir())


@stage
def speaker_adaptive(
    features: Features,
    transcripts: TranscriptGraphs,
    lexicon: Lexicon,
    alignment: Alignment,
    states: int,
    gaussians: int,
    seed: int,
) -> AdaptedGmm:
    sizes = len(lexicon.phones), states, gaussians
    return train_adapted(features, transcripts, alignment, *sizes, seed, workdir(), report)


@stage
def training_fmllr(features: Features, model: AdaptedGmm) -> Features:
    transforms = dict(zip(model.speakers, model.transforms, strict=True))
    return adaptation.transformed(features, transforms, workdir())
