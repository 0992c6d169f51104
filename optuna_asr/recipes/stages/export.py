"""Gathering a system into one folder that can recognise any audio."""

from importlib.metadata import version
from typing import Any

from optuna_asr.asr.decode import Weights
from optuna_asr.asr.gmm.fmmi import FeatureOffsets
from optuna_asr.asr.gmm.lda import Projection
from optuna_asr.asr.gmm.model import GmmHmm
from optuna_asr.asr.graph.compile import Grammar
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.flow import Score, stage, workdir


@stage
def recognizer(
    model: Any,
    graph: PhoneGraph,
    grammar: Grammar,
    beam: float,
    dev: Score,
    projection: Projection | None,
    unadapted: GmmHmm | None,
    adapted: GmmHmm | None,
    first_graph: PhoneGraph | None,
    offsets: FeatureOffsets | None,
) -> Any:
    from optuna_asr.asr.recognizer import bundle  # it loads torch

    def plain(gmm: GmmHmm) -> GmmHmm:
        return GmmHmm(gmm.tree, gmm.mixtures)  # without the training speakers' names

    bundle.describe_to_mlflow(workdir(), version("optuna-asr"))
    return bundle.Bundle(
        bundle.FORMAT,
        grammar.words,
        graph,
        Weights(**dev.settings),
        beam,
        plain(model) if isinstance(model, GmmHmm) else None,
        None if isinstance(model, GmmHmm) else model,
        projection,
        bundle.Adaptation(plain(unadapted), plain(adapted), first_graph)
        if unadapted and adapted
        else None,
        offsets,
    )
