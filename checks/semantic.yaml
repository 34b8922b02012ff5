# The default rules for semantic parsing. For limits that fit your suite, run `regress calibrate`.
rules:
  # The ordinary updates that Cai et al. (2022) measured on TOP flip 2.6 to 3.3% of trees and 2.0 to 2.7% of spans.
  - metric: span_em.nfr
    max: 3.5%
  - metric: em.nfr
    max: 4%
  # Their seeds differ by about 0.2 points of exact match.
  - metric: em.delta
    min: -0.75%
  # New wrong spans, for each span in gold. A broken span usually brings one, and so does an error that changed.
  - metric: span_em.spurious_rate
    max: 6%
  # Outputs that are not well-formed trees where the old model's were. Whatever consumes them will fail.
  - metric: em.invalid_rate
    max: 0.5%
