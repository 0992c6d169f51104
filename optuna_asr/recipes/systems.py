"""The GMM systems that recipes build on, each a few lines of stages."""

from dataclasses import dataclass, replace
from typing import Self

from optuna_asr.asr.data.transforms import Padding, Subset
from optuna_asr.asr.frontend.cepstra import Cepstra
from optuna_asr.asr.frontend.filterbanks import Filterbanks
from optuna_asr.asr.frontend.normalise import Normalise
from optuna_asr.asr.gmm.fmllr import Fmllr
from optuna_asr.asr.gmm.fmmi import FeatureOffsets
from optuna_asr.asr.gmm.model import GmmHmm
from optuna_asr.asr.gmm.train import GmmSettings
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.language.transcripts import TranscriptGraphs
from optuna_asr.flow import Job, with_jobs
from optuna_asr.recipes import sizes
from optuna_asr.recipes.front_end import CorpusFeatures, FrontEnd
from optuna_asr.recipes.stages import discriminative, gmm, graphs
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.stages.discriminative import MmiCriterion
from optuna_asr.recipes.trained import TrainedSystem

_PADDING = Padding(share=0.15)
# More than an hour does not improve monophones. Short utterances suit a flat start, but the very
# shortest lack variety.
_MONOPHONE_SUBSET = Subset(hours=1.0, shortest_hours=3.0)
_SUBSET_ABOVE_HOURS = 1.5  # on less, the subset would not repay its own features


def cepstral_features(corpus: Corpus) -> CorpusFeatures:
    """Return cepstra with their differences, normalised in mean and variance for each speaker."""
    front_end = FrontEnd(Filterbanks(filters=23, rate=corpus.train.rate), steps=(Cepstra(),))
    features = CorpusFeatures.of(corpus, front_end, _PADDING)
    return features.normalised(Normalise(by="speaker", variance=True))


@dataclass(frozen=True)
class System(TrainedSystem[GmmHmm]):
    """A GMM-HMM. Each method returns a new system that is trained from this one."""

    transcripts: Job[TranscriptGraphs]

    @classmethod
    def monophones(cls, corpus: Corpus, features: CorpusFeatures | None = None) -> Self:
        """Train from a flat start, by default on :func:`cepstral_features`."""
        features = features or cepstral_features(corpus)
        subset = features.train
        if corpus.train.hours > _SUBSET_ABOVE_HOURS:
            subset = CorpusFeatures.of(
                corpus, features.front_end, _MONOPHONE_SUBSET, _PADDING
            ).train
        lexicon = graphs.lexicon(corpus.lexicon)
        model = gmm.monophones(subset, graphs.transcripts(subset, lexicon), lexicon)
        transcripts = graphs.transcripts(features.train, lexicon)
        return cls(features, model, right_context=True, transcripts=transcripts)

    @classmethod
    def first_triphones(cls, corpus: Corpus, features: CorpusFeatures | None = None) -> Self:
        """Triphones of a size that suits the corpus, whose alignment other systems start from."""
        monophones = cls.monophones(corpus, features)
        return monophones.triphones(sizes.states(corpus), sizes.gaussians(corpus))

    @classmethod
    def adapted(cls, corpus: Corpus) -> Self:
        """The whole chain up to speaker-adaptive training, at sizes that suit the corpus."""
        states = sizes.states(corpus)
        gaussians = sizes.gaussians(corpus)
        lda = cls.first_triphones(corpus).lda_mllt(states, gaussians)
        return lda.speaker_adapted(states, gaussians)

    @property
    def alignment(self) -> Job[Alignment]:
        return gmm.align(self.model, self.features.train, self.transcripts)

    def triphones(
        self, states: int, gaussians: int, seed: int = 0, features: CorpusFeatures | None = None
    ) -> Self:
        """Tie and train a new model from this one's alignment, on other features if given."""
        features = features or self.features
        model = gmm.triphones(
            features=features.train,
            transcripts=self.transcripts,
            lexicon=self.lexicon,
            alignment=self.alignment,
            settings=GmmSettings(states, gaussians, seed),
        )
        return replace(self, features=features, model=model)

    def lda_mllt(self, states: int, gaussians: int, left: int = 3, right: int = 3) -> Self:
        """Retrain a system of cepstra on a projection of ``left + 1 + right`` frames."""
        projection = gmm.lda_mllt(self.features.train, self.model, self.alignment, left, right)
        return self.triphones(states, gaussians, features=self.features.then(projection))

    def speaker_adapted(self, states: int, gaussians: int, seed: int = 0) -> Self:
        """Retrain on fMLLR features. Those of dev and test come from two passes of recognition."""
        model = gmm.speaker_adaptive(
            features=self.features.train,
            transcripts=self.transcripts,
            lexicon=self.lexicon,
            alignment=self.alignment,
            settings=GmmSettings(states, gaussians, seed),
        )
        fmllr = with_jobs(Fmllr, unadapted=self.model, adapted=model, graph=self.graph)
        features = self.features.then(fmllr, train=gmm.training_fmllr(self.features.train, model))
        return replace(self, features=features, model=model)

    def mmi_criterion(self, boost: float) -> MmiCriterion:
        """Recognise the training speech, for any model of these features to learn from."""
        train = self.features.train
        grammar = graphs.training_grammar(train, self.lexicon)
        rivals = graphs.decoding_graph(grammar, right_context=True)
        lattices = discriminative.training_lattices(self.model, train, self.transcripts, rivals)
        return with_jobs(MmiCriterion, lattices=lattices, alignment=self.alignment, boost=boost)

    def fmmi(
        self, criterion: MmiCriterion, ubm_gaussians: int, learning_rate: float, iterations: int = 4
    ) -> Job[FeatureOffsets]:
        """Learn offsets to the features, for :meth:`boosted_mmi` to train on."""
        return discriminative.fmmi(
            model=self.model,
            features=self.features.train,
            criterion=criterion,
            ubm=discriminative.ubm(self.features.train, ubm_gaussians),
            learning_rate=learning_rate,
            iterations=iterations,
        )

    def boosted_mmi(
        self,
        criterion: MmiCriterion,
        i_smoothing: float,
        iterations: int = 4,
        offsets: Job[FeatureOffsets] | None = None,
    ) -> Self:
        """Retrain the Gaussians by extended Baum-Welch, with fMMI's ``offsets`` if given."""
        model = discriminative.boosted_mmi(
            model=self.model,
            features=self.features.train,
            criterion=criterion,
            i_smoothing=i_smoothing,
            iterations=iterations,
            offsets=offsets,
        )
        features = self.features.then(offsets) if offsets else self.features
        return replace(self, features=features, model=model)
