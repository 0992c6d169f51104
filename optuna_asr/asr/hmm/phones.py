"""How phones are numbered.

A *phone* is an index into ``Lexicon.phones``. Graphs use *units*: ``POSITIONS * phone + position``,
where the position says whether the phone begins its word, ends it, both or neither.
"""

POSITIONS = 4
BEGINS = 1
ENDS = 2

# Phone 0 is kept for epsilon.
SILENCE = 1
NOISE = 2  # stands for words outside the lexicon

SILENCE_UNIT = POSITIONS * SILENCE + BEGINS + ENDS
NOISE_UNIT = POSITIONS * NOISE + BEGINS + ENDS
