"""The forward and backward recursions on the CPU, with one utterance in each SIMD lane.

The batch is processed in blocks of ``LANES`` utterances. A block's arrays hold jets, as explained
in :mod:`.forward_backward`, and are ``[components, rows, LANES]``, where a row is a state or a pdf.
``load`` and ``store`` take flat offsets, so ``[m, row]`` is at ``(m * rows + row) * LANES``.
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
    """Return the jets of the occupancies and of the normalisers, computed on the CPU.

    The arguments and results are those of :func:`.recursions_torch.recursions`. To save memory,
    the occupancies overwrite ``emitted``.
    """
    n_components, batch_size, n_frames, n_pdfs = emitted.shape
    n_states = len(final)
    normalisers = emitted.new_ones(n_components, batch_size, n_frames + 1)

    def scratch(*shape: int) -> Array:
        return emitted.new_empty(*shape, LANES).numpy()  # torch aligns it to a cache line

    alpha = scratch(int(length.max()) + 1, n_components, n_states)
    arc_probability = groups.probability.astype(alpha.dtype)
    for first in range(0, batch_size, LANES):
        utterances = slice(first, first + LANES)
        final_beta = scratch(n_components, n_states)
        final_beta[:] = 0
        final_beta[0, :, : batch_size - first] = final[:, utterances]
        _run_block(
            components=(0,) * n_components,
            group_target=groups.target,
            group_pdf=groups.pdf,
            first_arc=groups.first,
            arc_source=groups.source,
            arc_probability=arc_probability,
            length=length[utterances].numpy(),
            first_utterance=first,
            emitted=emitted.numpy(),
            normalisers=normalisers.numpy(),
            final_beta=final_beta,
            alpha=alpha,
            totals=scratch(len(alpha), n_components),
            likelihood=scratch(n_components, n_pdfs),
            gamma=scratch(n_components, n_pdfs),
            beta=scratch(n_components, n_states),
            earlier_beta=scratch(n_components, n_states),
            group_beta=scratch(n_components),
        )
    for utterance, end in enumerate(length.tolist()):
        emitted[:, utterance, end:] = 0
    return emitted, normalisers


@generic_kernel
def _run_block(
    components: tuple[int, ...],
    group_target: Array,
    group_pdf: Array,
    first_arc: Array,
    arc_source: Array,
    arc_probability: Array,
    length: Array,
    first_utterance: int,
    emitted: Array,
    normalisers: Array,
    final_beta: Array,
    alpha: Array,
    totals: Array,
    likelihood: Array,
    gamma: Array,
    beta: Array,
    earlier_beta: Array,
    group_beta: Array,
) -> None:
    """Run both recursions for one block of utterances.

    Args:
        components: A tuple with an entry for each component of a jet. Its length is part of its
            type, so the loops over components have a constant length when they are compiled.
        group_target: :attr:`Groups.target`.
        group_pdf: :attr:`Groups.pdf`.
        first_arc: :attr:`Groups.first`.
        arc_source: :attr:`Groups.source`.
        arc_probability: :attr:`Groups.probability`.
        length: The number of frames of each utterance in the block.
        first_utterance: The index in the batch of the block's first utterance.
        emitted: The whole batch's likelihoods. The block's are replaced by its occupancies.
        normalisers: The whole batch's normalisers. The block's are filled in.
        final_beta: The final probability of each state. It is normalised in place.
        alpha: Scratch space for α before each frame, and after the last.
        totals: Scratch space for the normaliser of each frame, and then of the final weights.
        likelihood: Scratch space for one frame's likelihoods.
        gamma: Scratch space for one frame's occupancies.
        beta: Scratch space for β after the current frame.
        earlier_beta: Scratch space for β before the current frame.
        group_beta: Scratch space for one group's likelihood times the β of its target.
    """
    n_components = len(components)
    n_states = beta.shape[1]
    n_pdfs = likelihood.shape[1]
    n_groups = len(group_pdf)
    n_utterances = len(length)
    zero = splat_like(alpha, 0)

    _clear(alpha[0])
    _clear(likelihood)
    max_length = 0
    for lane in range(n_utterances):
        alpha[0, 0, 0, lane] = 1  # every path starts in state 0
        max_length = max(max_length, length[lane])

    # The forward recursion.
    for t in range(max_length):
        alpha_before = alpha[t]
        alpha_after = alpha[t + 1]
        _read_frame(emitted, first_utterance, length, t, likelihood)
        _clear(alpha_after)
        for g in range(n_groups):
            for s in range(n_components):
                # Sum component s of α over the group's arcs.
                incoming = zero
                for arc in range(first_arc[np.uintp(g)], first_arc[np.uintp(g + 1)]):
                    probability = splat_like(alpha_before, arc_probability[np.uintp(arc)])
                    at_source = (s * n_states + arc_source[np.uintp(arc)]) * LANES
                    incoming = incoming + probability * load(alpha_before, at_source)
                # Multiply it by the likelihood, and add the product to the target's α.
                for m in range(s, n_components):
                    if s & m == s:
                        at_target = (m * n_states + group_target[g]) * LANES
                        emission = load(likelihood, ((m - s) * n_pdfs + group_pdf[g]) * LANES)
                        updated = load(alpha_after, at_target) + incoming * emission
                        store(alpha_after, at_target, updated)
        for m in range(n_components):
            total = zero
            for state in range(n_states):
                total = total + load(alpha_after, (m * n_states + state) * LANES)
            store(totals, (t * n_components + m) * LANES, total)
        _divide(alpha_after, totals[t])

    # The last normaliser is the sum of α times the final weights, at each utterance's own end.
    last = len(totals) - 1
    for m in range(n_components):
        store(totals, (last * n_components + m) * LANES, zero)
        for lane in range(n_utterances):
            end = length[lane]
            for state in range(n_states):
                totals[last, m, lane] += alpha[end, m, state, lane] * final_beta[0, state, lane]
            for t in range(end):
                normalisers[m, first_utterance + lane, t] = totals[t, m, lane]
            normalisers[m, first_utterance + lane, -1] = totals[last, m, lane]
    _divide(final_beta, totals[last])

    # The backward recursion. An utterance's β is zero until its last frame is reached.
    _clear(beta)
    for t in range(max_length - 1, -1, -1):
        for lane in range(n_utterances):
            if length[lane] == t + 1:
                for m in range(n_components):
                    for state in range(n_states):
                        beta[m, state, lane] = final_beta[m, state, lane]
        _read_frame(emitted, first_utterance, length, t, likelihood)
        _divide(likelihood, totals[t])
        _clear(gamma)
        _clear(earlier_beta)
        alpha_before = alpha[t]
        for g in range(n_groups):
            # Multiply the target's β by the likelihood.
            for m in range(n_components):
                product = zero
                for s in range(m + 1):
                    if s & m == s:
                        emission = load(likelihood, ((m - s) * n_pdfs + group_pdf[g]) * LANES)
                        at_target = (s * n_states + group_target[g]) * LANES
                        product = product + load(beta, at_target) * emission
                store(group_beta, m * LANES, product)
            for s in range(n_components):
                # One pass over the arcs both sums α and carries β back to their sources.
                incoming = zero
                outgoing = load(group_beta, s * LANES)
                for arc in range(first_arc[np.uintp(g)], first_arc[np.uintp(g + 1)]):
                    at_source = (s * n_states + arc_source[np.uintp(arc)]) * LANES
                    probability = splat_like(alpha_before, arc_probability[np.uintp(arc)])
                    incoming = incoming + probability * load(alpha_before, at_source)
                    updated = load(earlier_beta, at_source) + probability * outgoing
                    store(earlier_beta, at_source, updated)
                # The group's occupancy is the product of the two.
                for m in range(s, n_components):
                    if s & m == s:
                        at_pdf = (m * n_pdfs + group_pdf[g]) * LANES
                        updated = load(gamma, at_pdf) + incoming * load(group_beta, (m - s) * LANES)
                        store(gamma, at_pdf, updated)
        beta, earlier_beta = earlier_beta, beta

        # This frame's likelihoods are not needed again, so its occupancies take their place.
        for m in range(n_components):
            for lane in range(n_utterances):
                if t < length[lane]:
                    row = emitted[m, first_utterance + lane, t]
                    for pdf in range(n_pdfs):
                        row[pdf] = gamma[m, pdf, lane]


@inner
def _clear(values: Array) -> None:
    for offset in range(0, values.size, LANES):
        store(values, offset, splat_like(values, 0))


@inner
def _read_frame(
    emitted: Array, first_utterance: int, length: Array, t: int, likelihood: Array
) -> None:
    """Copy frame ``t`` of each utterance into its lane, or zeros if the utterance has ended."""
    for m in range(len(likelihood)):
        for lane in range(len(length)):
            row = emitted[m, first_utterance + lane, t]
            has_ended = t >= length[lane]
            for pdf in range(len(row)):
                likelihood[m, pdf, lane] = 0 if has_ended else row[pdf]


@inner
def _divide(values: Array, divisor: Array) -> None:
    """Divide each row's jet by the jet ``divisor``, in place.

    Where no path is left, the divisor is not positive. It is then set to 1, also in place.
    """
    for lane in range(LANES):
        if not divisor[0, lane] > 0:
            divisor[0, lane] = 1
    n_rows = values.shape[1]
    reciprocal = splat_like(divisor, 1) / load(divisor, 0)
    # Solve the product rule for each component of the quotient in turn, from the lowest.
    for m in range(len(values)):
        for s in range(m):
            if s & m == s:
                factor = load(divisor, (m - s) * LANES)
                for row in range(n_rows):
                    offset = (m * n_rows + row) * LANES
                    solved = load(values, (s * n_rows + row) * LANES)
                    store(values, offset, load(values, offset) - factor * solved)
        for offset in range(m * n_rows * LANES, (m + 1) * n_rows * LANES, LANES):
            store(values, offset, load(values, offset) * reciprocal)
