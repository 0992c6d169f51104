"""The forward and backward recursions on the CPU, sixteen utterances to an instruction.

Arrays of a block are ``[jet, row, lane]``, and offsets count values from the array's start.
"""

import numpy as np
from torch import Tensor

from optuna_asr.asr.kernel import generic_kernel, inner
from optuna_asr.asr.lanes import LANES, load, splat_like, store
from optuna_asr.asr.sequence.graph import Groups

Array = np.ndarray


def recursions(
    groups: Groups, final: Tensor, emitted: Tensor, length: Tensor
) -> tuple[Tensor, Tensor]:
    """Do what :func:`.recursions_torch.recursions` does. ``emitted`` becomes the first result."""
    jet, batch, frames, pdfs = emitted.shape
    sums = emitted.new_ones(jet, batch, frames + 1)

    def scratch(*shape: int) -> Array:
        return emitted.new_empty(*shape, LANES).numpy()  # torch aligns it to a cache line

    alpha = scratch(int(length.max()) + 1, jet, len(final))
    for first in range(0, batch, LANES):
        own = slice(first, first + LANES)
        ending = scratch(jet, len(final))
        ending[:] = 0
        ending[0, :, : batch - first] = final[:, own]
        _block(
            (0,) * jet,  # a tuple's length is known when the kernel is compiled
            *groups._replace(probability=groups.probability.astype(alpha.dtype)),
            length[own].numpy(),
            first,
            emitted.numpy(),
            sums.numpy(),
            alpha,
            ending,
            scratch(len(alpha), jet),
            scratch(jet, pdfs),
            scratch(jet, pdfs),
            scratch(jet, len(final)),
            scratch(jet, len(final)),
            scratch(jet),
        )
    for i, frames in enumerate(length.tolist()):
        emitted[:, i, frames:] = 0
    return emitted, sums


@generic_kernel
def _block(
    components: tuple[int, ...],
    target: Array,
    pdf: Array,
    first_arc: Array,
    source: Array,
    probability: Array,
    length: Array,
    first: int,
    emitted: Array,
    sums: Array,
    alpha: Array,
    ending: Array,
    totals: Array,
    frame: Array,
    moments: Array,
    beta: Array,
    earlier: Array,
    onward: Array,
) -> None:
    jet, states, pdfs = len(components), beta.shape[1], frame.shape[1]
    zero, longest, last = splat_like(alpha, 0), 0, len(totals) - 1
    _clear(alpha[0])
    _clear(frame)
    for lane in range(len(length)):
        alpha[0, 0, 0, lane], longest = 1, max(longest, length[lane])

    for t in range(longest):
        before, mass = alpha[t], alpha[t + 1]
        _read(emitted, first, length, t, frame)
        _clear(mass)
        for g in range(len(pdf)):
            for s in range(jet):
                a = zero
                for arc in range(first_arc[np.uintp(g)], first_arc[np.uintp(g + 1)]):
                    p = splat_like(before, probability[np.uintp(arc)])
                    a = a + p * load(before, (s * states + source[np.uintp(arc)]) * LANES)
                for m in range(s, jet):
                    if s & m == s:
                        at = (m * states + target[g]) * LANES
                        e = load(frame, ((m - s) * pdfs + pdf[g]) * LANES)
                        store(mass, at, load(mass, at) + a * e)
        for m in range(jet):
            total = zero
            for state in range(states):
                total = total + load(mass, (m * states + state) * LANES)
            store(totals, (t * jet + m) * LANES, total)
        _divide(mass, totals[t])

    for m in range(jet):
        store(totals, (last * jet + m) * LANES, zero)
        for lane in range(len(length)):
            for state in range(states):
                totals[last, m, lane] += (
                    alpha[length[lane], m, state, lane] * ending[0, state, lane]
                )
            for t in range(length[lane]):
                sums[m, first + lane, t] = totals[t, m, lane]
            sums[m, first + lane, -1] = totals[last, m, lane]
    _divide(ending, totals[last])

    _clear(beta)
    for t in range(longest - 1, -1, -1):
        for lane in range(len(length)):
            for m in range(jet if length[lane] == t + 1 else 0):
                for state in range(states):
                    beta[m, state, lane] = ending[m, state, lane]
        _read(emitted, first, length, t, frame)
        _divide(frame, totals[t])
        _clear(moments)
        _clear(earlier)
        before = alpha[t]
        for g in range(len(pdf)):
            for m in range(jet):
                b = zero
                for s in range(m + 1):
                    if s & m == s:
                        e = load(frame, ((m - s) * pdfs + pdf[g]) * LANES)
                        b = b + load(beta, (s * states + target[g]) * LANES) * e
                store(onward, m * LANES, b)
            for s in range(jet):
                a, b = zero, load(onward, s * LANES)
                for arc in range(first_arc[np.uintp(g)], first_arc[np.uintp(g + 1)]):
                    at = (s * states + source[np.uintp(arc)]) * LANES
                    p = splat_like(before, probability[np.uintp(arc)])
                    a = a + p * load(before, at)
                    store(earlier, at, load(earlier, at) + p * b)
                for m in range(s, jet):
                    if s & m == s:
                        at = (m * pdfs + pdf[g]) * LANES
                        store(moments, at, load(moments, at) + a * load(onward, (m - s) * LANES))
        beta, earlier = earlier, beta
        for m in range(jet):
            for lane in range(len(length)):
                if t < length[lane]:
                    row = emitted[m, first + lane, t]
                    for column in range(pdfs):
                        row[column] = moments[m, column, lane]


@inner
def _clear(values: Array) -> None:
    for at in range(0, values.size, LANES):
        store(values, at, splat_like(values, 0))


@inner
def _read(emitted: Array, first: int, length: Array, t: int, frame: Array) -> None:
    """Turn frame ``t`` of each utterance into a lane, which is zero once the utterance is over."""
    for m in range(len(frame)):
        for lane in range(len(length)):
            row, over = emitted[m, first + lane, t], t >= length[lane]
            for column in range(len(row)):
                frame[m, column, lane] = 0 if over else row[column]


@inner
def _divide(values: Array, by: Array) -> None:
    """Divide rows of jets by one jet. Where all mass has died out, that becomes 1."""
    for lane in range(LANES):
        if not by[0, lane] > 0:
            by[0, lane] = 1
    rows, inverse = values.shape[1], splat_like(by, 1) / load(by, 0)
    for m in range(len(values)):
        for s in range(m):
            factor = load(by, (m - s) * LANES)
            for row in range(rows if s & m == s else 0):
                at = (m * rows + row) * LANES
                store(
                    values, at, load(values, at) - factor * load(values, (s * rows + row) * LANES)
                )
        for at in range(m * rows * LANES, (m + 1) * rows * LANES, LANES):
            store(values, at, load(values, at) * inverse)
