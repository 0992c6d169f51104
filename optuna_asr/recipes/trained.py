"""What every trained system has, and how it is scored and exported."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from optuna_asr.asr.decoder.decode import AcousticModel
from optuna_asr.asr.language.compile import Grammar
from optuna_asr.asr.language.lexicon import Lexicon
from optuna_asr.asr.language.phone_graph import PhoneGraph
from optuna_asr.flow import Job, Plan, with_jobs
from optuna_asr.recipes.front_end import CorpusFeatures
from optuna_asr.recipes.stages import export, graphs
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.stages.score import Search, score

Model = TypeVar("Model", bound=AcousticModel)


@dataclass(frozen=True)
class TrainedSystem(Generic[Model]):
    """An acoustic model with the features that it reads. Nothing is computed until a plan runs.

    Attributes:
        features: The corpus through the model's front end.
        model: The job that trains it.
        right_context: Whether its pdfs depend on the next phone, so that its graph must know that.
    """

    features: CorpusFeatures
    model: Job[Model]
    right_context: bool

    @property
    def corpus(self) -> Corpus:
        return self.features.corpus

    @property
    def lexicon(self) -> Job[Lexicon]:
        return graphs.lexicon(self.corpus.lexicon)

    @property
    def grammar(self) -> Job[Grammar]:
        return graphs.grammar(self.lexicon, self.corpus.lm)

    @property
    def graph(self) -> Job[PhoneGraph]:
        return graphs.decoding_graph(self.grammar, self.right_context)

    def search(self, beam: float) -> Search:
        return with_jobs(Search, graph=self.graph, grammar=self.grammar, beam=beam)

    def plan(self, beam: float = 15.0) -> Plan:
        """Score on dev, and on test with the LM weight and penalty that dev chose."""
        corpus = self.corpus
        search = self.search(beam)
        dev = score(self.model, self.features.dev, search)
        test = score(self.model, self.features.test, search, weights_from=dev)
        test_alone = None
        if corpus.by_speaker:
            alone = self.features.each_file_alone()
            test_alone = score(self.model, alone.test, search, weights_from=dev)
        recognizer = export.recognizer(
            front_end=self.features.front_end.pipeline,
            acoustic_model=self.model,
            lexicon=self.lexicon,
            search=search,
            right_context=self.right_context,
            dev=dev,
            text_rules=corpus.text_rules,
            by_speaker=corpus.by_speaker,
            seen_audio={
                "train": export.fingerprints(corpus.train.manifest),
                "dev": export.fingerprints(corpus.dev.manifest),
            },
        )
        return Plan(dev, test, model=self.model, recognizer=recognizer, test_alone=test_alone)
