"""Slow, obvious answers to check the fast code against."""

import itertools

import numpy as np
import torch


def paths(graph, frames, column=0):
    """Yield the pdfs and log weight of every path of `frames` arcs through a FrameGraph."""

    def walk(state, pdfs, weight):
        if len(pdfs) == frames:
            if np.isfinite(final := graph.final[state, column]):
                yield pdfs, weight + final
            return
        for arc in np.flatnonzero(graph.source == state):
            step = (*pdfs, int(graph.pdf[arc]))
            yield from walk(graph.target[arc], step, weight + graph.weight[arc])

    return walk(0, (), 0.0)


def path_scores(all_paths, scores):
    """Return each path's log score, differentiably in `scores[frame, pdf]`."""
    return torch.stack([scores[range(len(pdfs)), list(pdfs)].sum() + w for pdfs, w in all_paths])


def hmm_paths(topology, frames):
    """Yield every state sequence that takes `frames` frames through one phone."""
    for states in itertools.product(range(topology.states), repeat=frames):
        moves = itertools.pairwise(states)
        allowed = all(b == a + 1 or (a == b and topology.loops[a]) for a, b in moves)
        if states[0] == 0 and allowed and topology.exits[states[-1]]:
            yield states


def sentences(graph, pdfs, topology, scores):
    """Yield (words, graph cost, log-likelihood) for every way through a PhoneGraph."""

    def walk(state, t, words, cost, likelihood):
        if t == len(scores) and np.isfinite(graph.final[state]):
            yield words, cost + graph.final[state], likelihood
        for arc in range(graph.offsets[state], graph.offsets[state + 1]):
            said = words + ((int(graph.word[arc]),) if graph.word[arc] else ())
            if not graph.label[arc]:
                yield from walk(graph.target[arc], t, said, cost + graph.cost[arc], likelihood)
                continue
            for end in range(t + 1, len(scores) + 1):
                fits = [
                    scores[range(t, end), pdfs[graph.label[arc], list(states)]].sum()
                    for states in hmm_paths(topology, end - t)
                ]
                if fits:
                    more = cost + graph.cost[arc], likelihood + max(fits)
                    yield from walk(graph.target[arc], end, said, *more)

    return walk(graph.start, 0, (), 0.0, 0.0)


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
    return row[-1]
