"""Hybrid systems. They stand apart from the GMM ones because importing this loads torch."""

from dataclasses import dataclass, replace
from typing import Self

from optuna_asr.asr.data.transforms import Padding, SpeedCopies
from optuna_asr.asr.frontend.filterbanks import Filterbanks
from optuna_asr.asr.frontend.normalise import Normalise
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import Architecture
from optuna_asr.asr.nnet.targets import Targets, TargetSettings
from optuna_asr.asr.nnet.train_frame import FrameTraining
from optuna_asr.asr.nnet.train_sequence import SequenceTraining
from optuna_asr.asr.pretrained.checkpoint import Checkpoint
from optuna_asr.asr.pretrained.extractor import EncoderOutputs
from optuna_asr.flow import Job
from optuna_asr.recipes.front_end import CorpusFeatures, FrontEnd
from optuna_asr.recipes.stages import nnet
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System
from optuna_asr.recipes.trained import TrainedSystem


def filterbank_features(corpus: Corpus) -> CorpusFeatures:
    """Return the features of a network that recognises each file alone.

    Training has each utterance at three speeds, and some of those copies padded.
    """
    rate = corpus.train.rate
    front_end = FrontEnd(Filterbanks(filters=40, rate=rate))
    each_file_alone = corpus.with_speakers("file")
    features = CorpusFeatures.of(each_file_alone, front_end, SpeedCopies(rate), Padding())
    return features.normalised(Normalise(by="utterance"), prior_seconds=2.0)


def encoder_features(corpus: Corpus, checkpoint: Checkpoint) -> CorpusFeatures:
    """Return a pretrained encoder's output, for the same copies as in the function above."""
    front_end = FrontEnd(EncoderOutputs(checkpoint))
    speeds = SpeedCopies(EncoderOutputs.rate)
    return CorpusFeatures.of(corpus.with_speakers("file"), front_end, speeds, Padding())


@dataclass(frozen=True)
class NetworkSystem(TrainedSystem[Hybrid]):
    """A network as the acoustic model, with the ``targets`` that it was trained towards."""

    targets: Job[Targets]

    @classmethod
    def cross_entropy(
        cls,
        aligner: System,
        features: CorpusFeatures,
        architecture: Architecture,
        training: FrameTraining,
        *,
        states: int,
        right_context: bool = False,
    ) -> Self:
        """Train a network on frames.

        Args:
            aligner: The GMM whose alignment gives the targets.
            features: What the network reads: the aligner's features, or any others of its corpus.
            architecture: The network's shape.
            training: The settings of training.
            states: The most outputs.
            right_context: Whether an output may depend on the next phone. Sequence training is
                much slower with that.
        """
        targets = nnet.targets(
            features=features.train,
            aligned_features=aligner.features.train,
            alignment=aligner.alignment,
            lexicon=aligner.lexicon,
            settings=TargetSettings(states, right_context, architecture.stride),
        )
        model = nnet.frame_train(features.train, targets, architecture, training)
        return cls(features, model, right_context, targets)

    def sequence_trained(self, training: SequenceTraining, beam: float = 15.0) -> Self:
        """Go on training on whole utterances, and keep the checkpoint that is best on dev."""
        model = nnet.sequence_train(
            model=self.model,
            features=self.features.train,
            targets=self.targets,
            dev=self.features.dev,
            search=self.search(beam),
            settings=training,
        )
        return replace(self, model=model)
