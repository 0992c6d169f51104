"""Small random inputs for the engine."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

from optuna_asr.asr.frontend.features import Features, Span
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.language.phone_graph import PhoneGraph


def features_of(*utterances, speakers=None, frame_shift=0.01):
    """Utterance ``i`` is named ``i``, and so is its speaker unless ``speakers`` are given."""
    names = [str(i) for i in range(len(utterances))]
    spans = [Span(name, speaker) for name, speaker in zip(names, speakers or names, strict=True)]
    offsets = np.cumsum([0, *map(len, utterances)])
    frames = np.concatenate(utterances).astype(np.float32)
    return Features(spans, offsets, frames, frame_shift, speech=np.ones(len(frames), np.float32))


def random_mixtures(rng, sizes, dim):
    weights = np.concatenate([rng.dirichlet(np.full(size, 5)) for size in sizes])
    shape = len(weights), dim
    offsets = np.cumsum([0, *sizes], dtype=np.int32)
    return Mixtures(offsets, weights, rng.normal(size=shape), 1 + rng.random(shape))


def table_of(mixtures, x):
    """Return every frame's log-likelihood under every pdf, from SciPy's densities."""
    parts = norm.logpdf(x[:, None], mixtures.means, mixtures.variances**0.5).sum(2)
    parts = np.split(parts + np.log(mixtures.weights), mixtures.offsets[1:-1], 1)
    return np.column_stack([logsumexp(part, 1) for part in parts])


def random_phone_graph(rng):
    """Four states, two phones out of each, and epsilons that lead against the numbering."""
    source = np.array([0, 0, 1, 1, 2, 2, 3, 3, 3, 2, 3])
    return PhoneGraph.from_arcs(
        3,
        np.array([0.5, np.inf, 0, np.inf]),
        np.zeros((4, 3)),
        source=source,
        target=np.append(rng.integers(0, 4, 8), [2, 1, 1]),
        label=np.append(rng.integers(1, 4, 8), [0, 0, 0]),
        word=rng.integers(0, 4, 11),
        cost=rng.uniform(-0.3, 2, 11),
    )
