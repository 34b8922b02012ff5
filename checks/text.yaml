# The default rules for text that must equal a reference. They are round starting points.
# For limits that fit your suite, run `regress calibrate`.
rules:
  # One changed character breaks an exact match, so this is wider than for classification.
  - metric: em.nfr
    max: 4%
  # With a thousand examples and that many flips, a point is about what chance moves.
  - metric: em.delta
    min: -1%
  # Empty outputs where the old model's were not.
  - metric: em.invalid_rate
    max: 0.5%
