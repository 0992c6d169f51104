"""What is done to the cepstra of speech that has no transcript."""

from dataclasses import dataclass
from typing import Any

from optuna_asr.flow import Job
from optuna_asr.recipes.stages import discriminative, gmm


@dataclass(frozen=True)
class FrontEnd:
    """The steps that an exported model can repeat, each a job or absent."""

    projection: Job[Any] | None = None
    unadapted: Job[Any] | None = None
    adapted: Job[Any] | None = None
    first_graph: Job[Any] | None = None
    offsets: Job[Any] | None = None

    def __call__(self, features: Job[Any]) -> Job[Any]:
        if self.projection:
            features = gmm.project(features, self.projection)
        if self.adapted:
            plain = features
            for model in (self.unadapted, self.adapted):
                heard = gmm.first_pass(model, features, self.first_graph)
                features = gmm.fmllr(plain, self.adapted, heard)
        return discriminative.shift(features, self.offsets) if self.offsets else features

    def made(self, features: Job[Any]) -> bool:
        """Say whether these steps, and no others, lead from the audio to ``features``."""
        return any(
            job.name == "cepstra"
            and job.args["filterbanks"].name == "filterbanks"
            and self(job).key == features.key
            for job in features.lineage()
        )
