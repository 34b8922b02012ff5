"""Limits on input, far above real data. Past one, the file is almost certainly not what it is taken for."""

MAX_LINE_LENGTH = 1_000_000
MAX_WORDS = 10_000
MAX_GEC_WORDS = 1_000  # aligning a correction is quadratic in the sentence
MAX_NESTING = 100
