"""Decoding and scoring."""

from collections import Counter

from optuna_asr import archive
from optuna_asr.asr.data.features import Features
from optuna_asr.asr.decode import AcousticModel, Weights, decode, mistakes, weight_grid
from optuna_asr.asr.graph.compile import Grammar
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.flow import Score, device, stage, workdir
from optuna_asr.recipes.stages.skipped import name_skipped

_MISTAKES = 15


@stage
def score(
    model: AcousticModel,
    features: Features,
    graph: PhoneGraph,
    grammar: Grammar,
    beam: float,
    like: Score | None = None,
) -> Score:
    """Decode with the LM weight and penalty of ``like``, or else choose them on these features."""
    candidates = [Weights(**like.settings)] if like else weight_grid(model)
    result = decode(model, features, graph, grammar.words, candidates, beam, device())
    with (workdir() / "hypotheses.txt").open("w", encoding="utf-8") as file:
        for line in zip(features.ids, result.hypotheses, strict=True):
            print(*line, file=file)
    conditions: dict[str, list[int]] = {}
    for i, name in enumerate(features.conditions):
        errors, words = conditions.get(name, (0, 0))
        conditions[name] = [errors + int(result.errors[i]), words + len(features.texts[i].split())]
    # An utterance's copies in several rooms are not independent.
    utterances: Counter[str] = Counter()
    for name, errors in zip(features.ids, result.errors.tolist(), strict=True):
        utterances[name.rpartition("@")[0] if features.conditions else name] += errors
    name_skipped(features, result.unfinished, "had no complete path, and count all the same")
    rtf = 100 * result.seconds / max(len(features.frames), 1)
    return Score(
        int(result.errors.sum()),
        result.words,
        vars(result.weights),
        conditions,
        {"rtf": rtf, "model_mb": archive.array_bytes(model) / 1e6},
        list(utterances.values()),
        dict(mistakes(features.texts, result.hypotheses).most_common(_MISTAKES)),
    )
