"""All that recognition needs, as one folder of JSON and ``.npy`` files.

These classes, and those of their fields, are a stored format.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from optuna_asr import archive
from optuna_asr.asr.data.features import Features, cepstra
from optuna_asr.asr.decode import AcousticModel, Weights
from optuna_asr.asr.gmm import fmllr
from optuna_asr.asr.gmm.fmmi import FeatureOffsets
from optuna_asr.asr.gmm.lda import Projection
from optuna_asr.asr.gmm.model import GmmHmm, align_blind
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.errors import InputError, brief

FORMAT = 1


@dataclass(frozen=True)
class Adaptation:
    """Two passes of recognition that each estimate fMLLR. Without a ``graph``, the bundle's."""

    unadapted: GmmHmm
    adapted: GmmHmm
    graph: PhoneGraph | None


@dataclass(frozen=True)
class Bundle:
    format: int
    words: list[str]
    graph: PhoneGraph
    weights: Weights
    beam: float
    gmm: GmmHmm | None
    network: Hybrid | None
    projection: Projection | None
    adaptation: Adaptation | None
    offsets: FeatureOffsets | None

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            version = json.loads((folder / archive.INDEX).read_bytes())["format"]
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(
                f"{folder} is not an exported model. `optuna-asr tune` ends by naming one."
            ) from None
        if version != FORMAT:
            raise InputError(f"{folder} has model format {version}. Upgrade optuna-asr to use it.")
        try:
            return archive.load(cls, folder)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"The model in {folder} is damaged: {brief(error)}") from None

    @property
    def model(self) -> AcousticModel:
        model = self.gmm or self.network
        assert model
        return model

    def features(self, filterbanks: Features, scratch: Path) -> Features:
        """Do to new speech what the recipe did to dev."""

        def folder(name: str) -> Path:
            (scratch / name).mkdir()
            return scratch / name

        features = cepstra(filterbanks, folder("cepstra"))
        if self.projection:
            features = self.projection.apply(features, folder("projected"))
        if passes := self.adaptation:
            plain = features
            for name, model in (("rough", passes.unadapted), ("adapted", passes.adapted)):
                heard = align_blind(model, features, passes.graph or self.graph)
                features = fmllr.adapted(plain, passes.adapted, heard, folder(name))
        return self.offsets.apply(features, folder("shifted")) if self.offsets else features


def describe_to_mlflow(folder: Path, version: str) -> None:
    """Make the folder an MLflow model too. JSON is YAML."""
    flavor = {"loader_module": "optuna_asr.asr.recognizer"}
    (folder / "MLmodel").write_text(json.dumps({"flavors": {"python_function": flavor}}))
    (folder / "requirements.txt").write_text(f"optuna-asr>={version}\n")
