# Rules for any task, for a change that should alter almost nothing: an export, a new runtime, a small fine-tune.
# A retrain from scratch will not pass. `part` and `whole` are the task's first metric at that level.
rules:
  # The whole interval must be within these limits, so a suite too small to show that is blocked as well.
  - metric: part.nfr
    max: 1%
    confidence: 95%
  - metric: whole.nfr
    max: 2%
    confidence: 95%
  - metric: part.delta
    min: -0.5%
    confidence: 95%
  - metric: whole.newly_invalid
    max: 0
