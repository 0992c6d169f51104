"""An example of your own front end: cepstra, whitened by a step that is learned from the corpus.

optuna-asr run recipes/own_front_end.py:whitened --export models/whitened
optuna-asr transcribe models/whitened call.wav --code recipes/own_front_end.py
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from optuna.distributions import IntDistribution as Int

from optuna_asr.asr.frontend.cepstra import Cepstra
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.frontend.filterbanks import Filterbanks
from optuna_asr.asr.frontend.normalise import Normalise
from optuna_asr.flow import Plan, stage
from optuna_asr.recipes.front_end import CorpusFeatures, FrontEnd
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


@dataclass(frozen=True)
class Whitening:
    """A step is a frozen dataclass with ``apply``. Its fields are saved with the model."""

    matrix: np.ndarray

    def apply(self, features: Features, folder: Path) -> Features:
        return features.mapped(folder, lambda i: features[i] @ self.matrix)


@stage
def whitening(train: Features) -> Whitening:
    variances, directions = np.linalg.eigh(np.cov(train.frames[::10], rowvar=False))
    return Whitening(directions / np.sqrt(variances) @ directions.T)


def whitened(corpus: Corpus, filters: Annotated[int, Int(20, 40)] = 30) -> Plan:
    front_end = FrontEnd(Filterbanks(filters, rate=corpus.train.rate), steps=(Cepstra(),))
    cepstra = CorpusFeatures.of(corpus, front_end).normalised(Normalise(by="speaker"))
    features = cepstra.then(whitening(cepstra.train))
    return System.first_triphones(corpus, features).plan()
