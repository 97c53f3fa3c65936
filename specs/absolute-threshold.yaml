# Absolute threshold: the quietest tone that is heard, with and without outer hair cell damage.
name: absolute-threshold
seed: 1

conditions:
  frequency_hz: [500, 1000, 4000]

stimulus:
  kind: tone
  frequency_hz: $frequency_hz
  duration_ms: 100
  ramp_ms: 10
  level_db_spl: $level_db_spl

periphery: {kind: bruce2018, channels: 64, low_hz: 400, high_hz: 5000, fibres: 1600}

listeners:
  normal: {}
  damaged: {ohc_health: 0.2}

observers:
  rate_place: {kind: rate_place}

procedure:
  kind: nafc
  intervals: 2
  variable: level_db_spl
  reference: {level_db_spl: off}
  track: {kind: staircase, down: 2, up: 1, start: 60, steps: [8, 4, 2], reversals: 12, repeats: 5}

thresholds:
  reversals: {kind: reversals, last: 8}

presets:
  smoke:
    conditions.frequency_hz: [1000]
    periphery.fibres: 160
    observers.rate_place.pairs: 2
    procedure.track.max_trials: 4
