"""Features and graphs."""

from optuna_asr.asr.data import features as engine
from optuna_asr.asr.data.features import Features
from optuna_asr.asr.graph.arpa import write_unigram
from optuna_asr.asr.graph.compile import Grammar, compile_grammar, expand_context
from optuna_asr.asr.graph.lexicon import Lexicon, read_lexicon
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.graph.transcripts import TranscriptGraphs, transcript_graphs
from optuna_asr.flow import File, stage, workdir
from optuna_asr.recipes.stages.corpus import Split
from optuna_asr.recipes.stages.skipped import name_skipped


@stage
def filterbanks(split: Split) -> Features:
    from optuna_asr.asr.data import manifests  # Lhotse loads torch

    features, damaged = manifests.filterbanks(split.manifest, workdir())
    name_skipped(features, damaged, "have damaged audio, and are taken as empty")
    return features


@stage
def cepstra(filterbanks: Features) -> Features:
    return engine.cepstra(filterbanks, workdir())


@stage
def lexicon(file: File) -> Lexicon:
    return read_lexicon(file.path)


@stage
def transcripts(features: Features, lexicon: Lexicon) -> TranscriptGraphs:
    return transcript_graphs(features.texts, lexicon)


@stage
def grammar(lexicon: Lexicon, lm: File) -> Grammar:
    return compile_grammar(lexicon, lm.path, workdir())


@stage
def training_grammar(features: Features, lexicon: Lexicon) -> Grammar:
    """A unigram of the transcripts: weak enough to let the acoustic model make mistakes."""
    write_unigram(features.texts, lexicon.pronunciations, arpa := workdir() / "unigram.arpa")
    return compile_grammar(lexicon, arpa, workdir())


@stage
def decoding_graph(grammar: Grammar, right_context: bool) -> PhoneGraph:
    return expand_context(grammar, right_context, workdir())
