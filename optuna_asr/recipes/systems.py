"""The GMM systems that recipes build on, each a few lines of stages."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from optuna_asr.flow import Job, Plan
from optuna_asr.recipes import sizes
from optuna_asr.recipes.front_end import FrontEnd
from optuna_asr.recipes.stages import data, discriminative, export, gmm
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.stages.score import score

Lattices = tuple[Job[Any], Job[Any]]  # with the alignment that says which phones are right


@dataclass(frozen=True)
class System:
    """An acoustic model with the features that it reads. Every field is a job, not yet run."""

    model: Job[Any]
    train: Job[Any]
    dev: Job[Any]
    test: Job[Any]
    lexicon: Job[Any]
    transcripts: Job[Any]
    grammar: Job[Any]
    graph: Job[Any]
    front_end: FrontEnd = field(default_factory=FrontEnd)

    @classmethod
    def monophones(cls, corpus: Corpus) -> Self:
        """Train from a flat start, on cepstra with their differences."""
        splits = corpus.train, corpus.dev, corpus.test
        train, dev, test = (data.cepstra(data.filterbanks(split)) for split in splits)
        lexicon = data.lexicon(corpus.lexicon)
        transcripts = data.transcripts(train, lexicon)
        grammar = data.grammar(lexicon, corpus.lm)
        graph = data.decoding_graph(grammar, right_context=True)
        model = gmm.monophones(train, transcripts, lexicon)
        return cls(model, train, dev, test, lexicon, transcripts, grammar, graph)

    @classmethod
    def first_triphones(cls, corpus: Corpus) -> Self:
        """Triphones of a size that suits the corpus, whose alignment other systems start from."""
        return cls.monophones(corpus).triphones(*sizes.gmm(corpus))

    @classmethod
    def adapted(cls, corpus: Corpus) -> Self:
        """The whole chain up to speaker-adaptive training, at sizes that suit the corpus."""
        usual = sizes.gmm(corpus)
        return cls.first_triphones(corpus).lda_mllt(*usual).speaker_adapted(*usual)

    @property
    def alignment(self) -> Job[Any]:
        return gmm.align(self.model, self.train, self.transcripts)

    def triphones(
        self, states: int, gaussians: int, seed: int = 0, train: Job[Any] | None = None
    ) -> Self:
        """Tie and train a new model from this one's alignment, on other features if given."""
        train = train or self.train
        model = gmm.triphones(
            train, self.transcripts, self.lexicon, self.alignment, states, gaussians, seed
        )
        return replace(self, model=model, train=train)

    def lda_mllt(self, states: int, gaussians: int, left: int = 3, right: int = 3) -> Self:
        """Retrain a system of cepstra on a projection of ``left + 1 + right`` frames."""
        projection = gmm.lda_mllt(self.train, self.model, self.alignment, left, right)
        train = gmm.project(self.train, projection)
        return self.triphones(states, gaussians, train=train)._then(projection=projection)

    def _then(self, **step: Job[Any] | None) -> Self:
        """Put dev and test through one more step of the front end."""
        dev, test = map(FrontEnd(**step), (self.dev, self.test))
        return replace(self, dev=dev, test=test, front_end=replace(self.front_end, **step))

    def speaker_adapted(self, states: int, gaussians: int, seed: int = 0) -> Self:
        """Retrain on fMLLR features. Those of dev and test come from two passes of recognition."""
        given = self.train, self.transcripts, self.lexicon, self.alignment
        model = gmm.speaker_adaptive(*given, states, gaussians, seed)
        trained = replace(self, model=model, train=gmm.training_fmllr(self.train, model))
        return trained._then(unadapted=self.model, adapted=model, first_graph=self.graph)

    def lattices(self) -> Lattices:
        """Recognise the training speech, for any model of these features to learn from."""
        grammar = data.training_grammar(self.train, self.lexicon)
        rivals = data.decoding_graph(grammar, right_context=True)
        found = discriminative.training_lattices(self.model, self.train, self.transcripts, rivals)
        return found, self.alignment

    def fmmi(
        self,
        lattices: Lattices,
        boost: float,
        ubm_gaussians: int,
        learning_rate: float,
        iterations: int = 4,
    ) -> Job[Any]:
        """Learn offsets to the features, for :meth:`boosted_mmi` to train on."""
        settings = boost, discriminative.ubm(self.train, ubm_gaussians), learning_rate, iterations
        return discriminative.fmmi(self.model, self.train, *lattices, *settings)

    def boosted_mmi(
        self,
        lattices: Lattices,
        boost: float,
        i_smoothing: float,
        iterations: int = 4,
        offsets: Job[Any] | None = None,
    ) -> Self:
        """Retrain the Gaussians by extended Baum-Welch."""
        settings = boost, i_smoothing, iterations, offsets
        model = discriminative.boosted_mmi(self.model, self.train, *lattices, *settings)
        trained = replace(self, model=model, train=FrontEnd(offsets=offsets)(self.train))
        return trained._then(offsets=offsets) if offsets else trained

    def plan(self, beam: float = 15.0) -> Plan:
        """Score on dev, and on test with the LM weight and penalty that dev chose.

        A system with features or a model of a recipe's own making has no recogniser to export.
        """
        dev = score(self.model, self.dev, self.graph, self.grammar, beam)
        test = score(self.model, self.test, self.graph, self.grammar, beam, like=dev)
        steps, recognizer = dict(vars(self.front_end)), None
        if steps["first_graph"] and steps["first_graph"].key == self.graph.key:
            steps["first_graph"] = None
        if self.model.fn.__module__.startswith("optuna_asr.") and self.front_end.made(self.dev):
            recognizer = export.recognizer(self.model, self.graph, self.grammar, beam, dev, **steps)
        return Plan(dev, test, self.model, recognizer)
