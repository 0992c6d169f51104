"""The HMM of one phone."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topology:
    """A left-to-right chain of two or three states, entered at the first.

    ``loops`` and ``exits`` say which states may repeat and which may end the phone. Transitions
    carry no weights: beside the frame scores, learned ones make no difference.
    """

    loops: tuple[bool, ...]
    exits: tuple[bool, ...]

    @property
    def states(self) -> int:
        return len(self.loops)


THREE_STATES = Topology(loops=(True, True, True), exits=(False, False, True))
# One frame, then any number more: lets a phone fit into one frame of a subsampled network.
ONSET_AND_REST = Topology(loops=(False, True), exits=(True, True))
