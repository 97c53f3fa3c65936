# Battery: the masking pattern of a narrow band of noise, against Jepsen, Ewert and Dau (2008).
# From the version in github.com/m-r-s/fade: noise from 961 to 1040 Hz, tone and noise of 220 ms with
# 10-ms ramps, 79.4 % correct.
# Assumed: two intervals.
name: battery-pattern
seed: 1

conditions:
  point:                   # each is tested from 20 dB below people's threshold to 20 dB above it
    - {masker_level_db_spl: 45, frequency_hz: 750, from_db: -13, to_db: 27}
    - {masker_level_db_spl: 45, frequency_hz: 900, from_db: 3, to_db: 43}
    - {masker_level_db_spl: 45, frequency_hz: 1000, from_db: 21, to_db: 61}
    - {masker_level_db_spl: 45, frequency_hz: 1100, from_db: 2, to_db: 42}
    - {masker_level_db_spl: 45, frequency_hz: 1250, from_db: -14, to_db: 26}
    - {masker_level_db_spl: 45, frequency_hz: 1500, from_db: -16, to_db: 24}
    - &a {masker_level_db_spl: 85, frequency_hz: 750, from_db: 6, to_db: 46}
    - {masker_level_db_spl: 85, frequency_hz: 900, from_db: 38, to_db: 78}
    - &b {masker_level_db_spl: 85, frequency_hz: 1000, from_db: 56, to_db: 96}
    - {masker_level_db_spl: 85, frequency_hz: 1100, from_db: 44, to_db: 84}
    - {masker_level_db_spl: 85, frequency_hz: 1250, from_db: 32, to_db: 72}
    - &c {masker_level_db_spl: 85, frequency_hz: 1500, from_db: 25, to_db: 65}

stimulus:
  kind: mix
  parts:
    - {kind: tone, frequency_hz: $point.frequency_hz, level_db_spl: $level_db_spl, duration_ms: 220, ramp_ms: 10}
    - {kind: noise, low_hz: 961, high_hz: 1040, level_db_spl: $point.masker_level_db_spl, duration_ms: 220, ramp_ms: 10}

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
  fit: {kind: psychometric, p_correct: 0.794}

analyses:
  people:
    kind: compare
    human: jepsen2008_pattern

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
