# Intensity discrimination: the smallest step in a tone's level that is heard, at three levels.
name: intensity-discrimination
seed: 1

conditions:
  level_db_spl: [20, 50, 80]

stimulus:
  kind: tone
  frequency_hz: 1000
  duration_ms: 100
  ramp_ms: 10
  level_db_spl: $level_db_spl
  gain_db: $increment_db

periphery: {kind: bruce2018, channels: 56, low_hz: 250, high_hz: 8000, fibres: 1600}

observers:
  rate_place: {kind: rate_place}

procedure:
  kind: nafc
  intervals: 2
  variable: increment_db
  reference: {increment_db: 0}
  track: {kind: staircase, start: 4, steps: [2, 1.41], multiplicative: true, repeats: 5}

thresholds:
  reversals: {kind: reversals, last: 8}

presets:
  smoke:
    conditions.level_db_spl: [50]
    periphery.fibres: 160
    observers.rate_place.pairs: 2
    procedure.track.max_trials: 4
