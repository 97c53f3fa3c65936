# Battery: frequency discrimination of tones, against Wier, Jesteadt and Green (1977).
# From the study, as others quote it: 500-ms tones at 40 dB above the listeners' thresholds (its
# Table I), two intervals, 71 % correct.
# Assumed: 10-ms ramps, sine phase, and no rove of the level.
name: battery-frequency
seed: 1

conditions:
  point:                   # each is tested from a tenth of people's threshold to ten times it
    - &a {frequency_hz: 400, quiet_db_spl: 20.8, tested: [0.025, 0.0445, 0.0791, 0.141, 0.25, 0.445, 0.791, 1.41, 2.5]}
    - {frequency_hz: 600, quiet_db_spl: 15.3, tested: [0.0183, 0.0326, 0.058, 0.103, 0.183, 0.326, 0.58, 1.03, 1.83]}
    - {frequency_hz: 800, quiet_db_spl: 12.8, tested: [0.0175, 0.0311, 0.0553, 0.0984, 0.175, 0.311, 0.553, 0.984, 1.75]}
    - &b {frequency_hz: 1000, quiet_db_spl: 14.8, tested: [0.019, 0.0338, 0.0601, 0.107, 0.19, 0.338, 0.601, 1.07, 1.9]}
    - {frequency_hz: 2000, quiet_db_spl: 17.5, tested: [0.016, 0.0285, 0.0506, 0.09, 0.16, 0.285, 0.506, 0.9, 1.6]}
    - &c {frequency_hz: 4000, quiet_db_spl: 19.8, tested: [0.0398, 0.0707, 0.126, 0.224, 0.398, 0.707, 1.26, 2.24, 3.98]}

stimulus:
  kind: tone
  frequency_hz: $point.frequency_hz
  shift_percent: $shift_percent
  duration_ms: 500
  ramp_ms: 10
  level_db_sl: 40
  sl_re: $point.quiet_db_spl

periphery: {kind: bruce2018, channels: 110, low_hz: 200, high_hz: 9000, fibres: 20000}

observers:
  model: {kind: template}

procedure:
  kind: nafc
  intervals: 2
  variable: shift_percent
  reference: {shift_percent: 0}
  track: {kind: constant, values: $point.tested, trials: 60}

thresholds:
  fit: {kind: psychometric, p_correct: 0.707}

analyses:
  people:
    kind: compare
    human: wier1977
    human_where: {level_db_sl: 40}
    scale: ratio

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
