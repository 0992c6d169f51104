"""Decoding and scoring."""

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.decode import AcousticModel, Weights, decode, weight_grid
from optuna_asr.asr.graph.compile import Grammar
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.flow import Score, device, stage, workdir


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
    return Score(int(result.errors.sum()), result.words, vars(result.weights), conditions)
