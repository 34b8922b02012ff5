# The default rules for grammatical error correction. Correctors disagree far more than parsers do, so the limits
# on flips are wider. They are round starting points. For limits that fit your suite, run `regress calibrate`.
rules:
  # At most one in twenty of the error sites may no longer be fixed, or of the sentences no longer be right.
  - metric: edit.nfr
    max: 5%
  - metric: sentence.nfr
    max: 5%
  # With some 1,300 sentences, a point of F0.5 is about what chance moves.
  - metric: f05.delta
    min: -1%
  # New edits that no annotator made, for each error site. NFR cannot see them, and writers mind them most.
  - metric: edit.spurious_rate
    max: 5%
  # Empty or looping outputs where the old model's were not.
  - metric: sentence.invalid_rate
    max: 0.5%
