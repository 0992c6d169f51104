"""A denominator of the size that a small triphone system has, and scores for it."""

import numpy as np
import torch

from optuna_asr.asr.sequence import FrameGraph

STATES, ARCS, PDFS, FRAMES = 3227, 33_895, 1554, 300


def denominator(rng: np.random.Generator) -> FrameGraph:
    """Random arcs. As in an HMM, each state has one pdf and a loop."""
    states = np.arange(STATES)
    source, target = (np.append(states, rng.integers(0, STATES, ARCS - STATES)) for _ in range(2))
    weight = -np.log(np.bincount(source))[source]
    return FrameGraph(
        source, target, rng.permutation(states % PDFS)[target], weight, np.zeros((STATES, 1))
    )


def scores(graph: FrameGraph, batch: int, peak: float, rng: np.random.Generator) -> torch.Tensor:
    """Noise, with ``peak`` added along one path through the graph for each utterance."""
    values = rng.standard_normal((batch, FRAMES, PDFS), dtype=np.float32)
    leaving = [np.flatnonzero(graph.source == state) for state in range(STATES)]
    for utterance in values:
        state = 0
        for frame in utterance:
            arc = rng.choice(leaving[state])
            frame[graph.pdf[arc]] += peak
            state = graph.target[arc]
    return torch.from_numpy(values).log_softmax(2)
