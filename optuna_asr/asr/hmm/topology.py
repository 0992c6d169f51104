"""The HMM of one phone."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topology:
    """A left-to-right chain of two or three HMM states, entered at the first.

    Transitions carry no weights: next to the acoustic scores, learned ones make no difference.

    Attributes:
        loops: For each state, whether it has a self-loop.
        exits: For each state, whether the phone may end in it.
    """

    loops: tuple[bool, ...]
    exits: tuple[bool, ...]

    @property
    def states(self) -> int:
        """The number of HMM states."""
        return len(self.loops)


THREE_STATES = Topology(loops=(True, True, True), exits=(False, False, True))
# One frame, then any number more: lets a phone fit into one frame of a subsampled network.
ONSET_AND_REST = Topology(loops=(False, True), exits=(True, True))
