# Battery: temporal integration of a tone in noise, against Jepsen, Ewert and Dau (2008).
# From the version in github.com/m-r-s/fade: a 2-kHz tone with 2.5-ms ramps, centred in 500 ms of
# noise from 20 to 5000 Hz at 65 dB SPL, 70.7 % correct.
# Assumed: two intervals.
name: battery-integration
seed: 1

conditions:
  point:                   # each is tested from 20 dB below people's threshold to 20 dB above it
    - &a {duration_ms: 5, onset_ms: 247.5, from_db: 48, to_db: 88}
    - {duration_ms: 15, onset_ms: 242.5, from_db: 39, to_db: 79}
    - {duration_ms: 20, onset_ms: 240, from_db: 38, to_db: 78}
    - {duration_ms: 35, onset_ms: 232.5, from_db: 35, to_db: 75}
    - {duration_ms: 50, onset_ms: 225, from_db: 34, to_db: 74}
    - {duration_ms: 100, onset_ms: 200, from_db: 32, to_db: 72}
    - &b {duration_ms: 200, onset_ms: 150, from_db: 30, to_db: 70}

stimulus:
  kind: mix
  parts:
    - {kind: tone, frequency_hz: 2000, level_db_spl: $level_db_spl, duration_ms: $point.duration_ms, onset_ms: $point.onset_ms, ramp_ms: 2.5}
    - {kind: noise, low_hz: 20, high_hz: 5000, level_db_spl: 65, duration_ms: 500, ramp_ms: 10}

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
    human: jepsen2008_duration

presets:
  quick:
    conditions.point: [*a, *b]
    periphery: {kind: bruce2018, channels: 78, low_hz: 200, high_hz: 5000, fibres: 1500}
    procedure.track.trials: 20
  smoke:
    conditions.point: [*a]
    periphery: {kind: bruce2018, cfs_hz: [250, 500, 1000, 2000, 4000, 8000], fibres: 60}
    observers.model.pairs: 2
    procedure.track.trials: 1
