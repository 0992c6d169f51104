"""A hybrid network, sequence-trained by natural gradient: after Haider and Woodland (2017)."""

from dataclasses import replace

from optuna_asr.asr.nnet.distortion import Distortion
from optuna_asr.flow import Plan
from optuna_asr.recipes.network_parameters import NetworkParameters, SequenceParameters
from optuna_asr.recipes.networks import NetworkSystem, encoder_features, filterbank_features
from optuna_asr.recipes.sizes import Beam
from optuna_asr.recipes.stages.pretrained_corpus import EncoderCorpus
from optuna_asr.recipes.systems import System


def mgb_ng(
    corpus: EncoderCorpus,
    seed: int,
    network: NetworkParameters,
    sequence: SequenceParameters,
    beam: Beam = 15.0,
) -> Plan:
    architecture = network.architecture
    if corpus.checkpoint:
        aligner = System.first_triphones(corpus.with_speakers("corpus"))
        features = encoder_features(corpus, corpus.checkpoint)
        distortion = Distortion.of_encoder_outputs(network.augmentation)
        architecture = replace(architecture, stride=2)  # an encoder's frames are twice as long
    elif corpus.speakers == "corpus":
        aligner = System.adapted(corpus)
        features = aligner.features
        distortion = Distortion.of_adapted_features(network.augmentation)
    else:
        aligner = System.first_triphones(corpus.with_speakers("corpus"))
        features = filterbank_features(corpus)
        distortion = Distortion.of_filterbanks(network.augmentation)

    frame_training = network.training(distortion, seed)
    system = NetworkSystem.cross_entropy(
        aligner, features, architecture, frame_training, states=network.states
    )
    if sequence.optimizer != "none":
        system = system.sequence_trained(sequence.training(after=frame_training), beam)
    return system.plan(beam)
