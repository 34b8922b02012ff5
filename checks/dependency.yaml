# The default rules for dependency parsing. They let a retrain through, and stop a weaker or very different parser.
# They assume some 2,000 sentences and about 90 UAS. For limits that fit your suite, run `regress calibrate`.
rules:
  # On English EWT, retraining with another seed alone flips 1.6 to 2.3% of arcs, and a few more with their labels.
  - metric: uas.nfr
    max: 3%
  - metric: las.nfr
    max: 3.5%
  # One wrong arc breaks a tree, so the same retrain flips 3.5 to 5.7% of them.
  - metric: ucm.nfr
    max: 6.5%
  # Scores differ between seeds by a few tenths of a point.
  - metric: uas.delta
    min: -0.75%
  - metric: las.delta
    min: -0.75%
  # Outputs that are not trees where the old model's were.
  - metric: ucm.invalid_rate
    max: 0.5%
