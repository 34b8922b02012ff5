# The default rules for tagging. `part` is `span` for entities, and `token` for plain tags.
# They are round starting points. For limits that fit your suite, run `regress calibrate`.
rules:
  # At most one in twenty of gold's entities, or of the sentences, may be lost.
  - metric: part.nfr
    max: 5%
  - metric: sentence.nfr
    max: 5%
  # With a thousand entities, a point of F1 is about what chance moves.
  - metric: f1.delta
    min: -1%
  # New wrong entities, for each entity in gold. NFR cannot see them. An entity whose type or end moved counts too,
  # so this limit is above that on NFR.
  - metric: part.spurious_rate
    max: 8%
  # Sentences with a malformed tag where the old model had none.
  - metric: sentence.invalid_rate
    max: 0.5%
