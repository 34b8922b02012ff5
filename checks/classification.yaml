# The default rules for classification. They are round starting points for a classifier that is about 90% right.
# For limits that fit your suite, run `regress calibrate`.
rules:
  # About three in ten of such a model's errors may be new ones: the most that Cai et al. (2022) saw in an update.
  - metric: accuracy.nfr
    max: 3%
  # With a thousand examples and that many flips, a point of accuracy is about what chance moves.
  - metric: accuracy.delta
    min: -1%
  # Accuracy hides the loss of a rare class. Macro F1 shows it, and is noisier.
  - metric: macro_f1.delta
    min: -2%
  # No label at all where the old model gave one.
  - metric: accuracy.invalid_rate
    max: 0.5%
