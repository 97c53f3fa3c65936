# Battery: thresholds of tones in quiet, against ISO 389-8.
# Assumed: 300-ms tones with 20-ms ramps, two intervals and 70.7 % correct, where the standard rests
# on audiometry; and that the earphone's reference level is the level that reaches the ear.
name: battery-quiet
seed: 1

conditions:
  point:                   # each is tested from 20 dB below people's threshold to 20 dB above it
    - &a {frequency_hz: 250, from_db: -2, to_db: 38}
    - {frequency_hz: 500, from_db: -9, to_db: 31}
    - &b {frequency_hz: 1000, from_db: -14, to_db: 26}
    - {frequency_hz: 2000, from_db: -16, to_db: 24}
    - &c {frequency_hz: 4000, from_db: -10, to_db: 30}
    - {frequency_hz: 8000, from_db: -2, to_db: 38}

stimulus:
  kind: tone
  frequency_hz: $point.frequency_hz
  duration_ms: 300
  ramp_ms: 20
  level_db_spl: $level_db_spl

periphery: {kind: bruce2018, channels: 110, low_hz: 200, high_hz: 9000, fibres: 20000}

observers:
  model: {kind: template}

procedure:
  kind: nafc
  intervals: 2
  variable: level_db_spl
  reference: {level_db_spl: off}
  track: {kind: constant, values: {from: $point.from_db, to: $point.to_db, step: 5}, trials: 60}

thresholds:
  fit: {kind: psychometric, p_correct: 0.707}

analyses:
  people:
    kind: compare
    human: iso389_8

presets:
  quick:
    conditions.point: [*a, *b, *c]
    periphery: {kind: bruce2018, channels: 78, low_hz: 200, high_hz: 5000, fibres: 1500}
    procedure.track.trials: 20
  smoke:
    conditions.point: [*a]
    periphery: {kind: bruce2018, cfs_hz: [250, 500, 1000, 2000, 4000, 8000], fibres: 60}
    observers.model.pairs: 2
    procedure.track.trials: 1
