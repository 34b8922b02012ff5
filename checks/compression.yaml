# Rules for a smaller or faster copy of a model, for any task: distilled, pruned or quantized. Both sides must be
# models, as they are timed. The limits are round starting points: copy this file, and write the trade that you accept.
rules:
  # It must be worth the trouble. The whole interval has to clear the limit, so that a lucky timing does not pass.
  - metric: cost.speedup
    min: 1.2
    confidence: 95%
  - metric: cost.size_ratio
    max: 0.85
  # Batches can get faster while single inputs get slower.
  - metric: cost.latency_p95_ratio
    max: 1
    severity: warn
  # The share of the old model's score that it keeps. A corrector's F0.5 moves more by chance than the others do.
  - metric: f05.retention
    tasks: [gec]
    min: 95%
  - metric: f1.retention
    tasks: [tagging]
    min: 98%
  - metric: part.retention
    tasks: [dependency, semantic, classification, text]
    min: 98%
  # The score hides which answers were lost. `part` and `whole` are the task's first metric at that level.
  - metric: part.nfr
    max: 5%
  - metric: whole.nfr
    max: 6.5%
  # New edits or spans that gold lacks, for each that it has. NFR cannot see them.
  - metric: part.spurious_rate
    tasks: [gec]
    max: 5%
  - metric: part.spurious_rate
    tasks: [tagging, semantic]
    max: 8%
  - metric: whole.invalid_rate
    max: 0.5%
