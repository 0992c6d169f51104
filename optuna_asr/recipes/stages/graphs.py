"""The lexicon, and the graphs of transcripts and of language models."""

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.language.arpa import write_unigram
from optuna_asr.asr.language.compile import Grammar, compile_grammar, expand_context
from optuna_asr.asr.language.lexicon import Lexicon, read_lexicon
from optuna_asr.asr.language.phone_graph import PhoneGraph
from optuna_asr.asr.language.transcripts import TranscriptGraphs, transcript_graphs
from optuna_asr.flow import File, stage, workdir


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
    arpa = workdir() / "unigram.arpa"
    write_unigram(features.texts, lexicon.pronunciations, arpa)
    return compile_grammar(lexicon, arpa, workdir())


@stage
def decoding_graph(grammar: Grammar, right_context: bool) -> PhoneGraph:
    return expand_context(grammar, right_context, workdir())
