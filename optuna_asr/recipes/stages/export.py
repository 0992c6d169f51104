"""Gathering a system into one folder that can recognise any audio."""

from importlib.metadata import version

from optuna_asr.archive import Encoded
from optuna_asr.asr.data.cuts import Manifest
from optuna_asr.asr.data.overlap import Fingerprints
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.decoder.decode import AcousticModel, Weights
from optuna_asr.asr.frontend.pipeline import Pipeline
from optuna_asr.asr.language.lexicon import Lexicon
from optuna_asr.flow import Score, stage, workdir
from optuna_asr.recipes.stages.score import Search


@stage
def fingerprints(manifest: Manifest) -> Fingerprints:
    return manifest.fingerprints()


@stage
def recognizer(
    front_end: Pipeline,
    acoustic_model: AcousticModel,
    lexicon: Lexicon,
    search: Search,
    right_context: bool,
    dev: Score,
    text_rules: TextRules,
    by_speaker: bool,
    seen_audio: dict[str, Fingerprints],
) -> Encoded:
    """Write the model. The stage's folder is then an exported model as it stands."""
    from optuna_asr.asr.recognizer.model import Language, Model  # the package loads torch
    from optuna_asr.asr.recognizer.storage import write_model

    language = Language(
        words=search.grammar.words,
        graph=search.graph,
        right_context=right_context,
        weights=Weights(**dev.settings),
        beam=search.beam,
        text_rules=text_rules,
    )
    model = Model(
        front_end=front_end,
        acoustic_model=acoustic_model,
        phones=lexicon.phones,
        language=language,
        by_speaker=by_speaker,
        seen_audio=seen_audio,
    )
    return write_model(model, workdir(), version("optuna-asr"))
