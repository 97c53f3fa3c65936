# Battery: intensity discrimination of a tone, against Jesteadt, Wier and Green (1977).
# From the study, as others quote it: 500-ms tones, sensation levels, two intervals, 71 % correct.
# Assumed: 1 kHz (their fit is one for all frequencies), 10-ms ramps, and 0 dB SL at 14.8 dB SPL,
# the threshold in Table I of Wier, Jesteadt and Green (1977).
name: battery-intensity
seed: 1

conditions:
  point:                   # each is tested from a tenth of people's threshold to ten times it
    - {level_db_sl: 5, tested: [0.154, 0.274, 0.488, 0.867, 1.54, 2.74, 4.88, 8.67, 15.4]}
    - {level_db_sl: 10, tested: [0.144, 0.256, 0.454, 0.808, 1.44, 2.56, 4.54, 8.08, 14.4]}
    - &a {level_db_sl: 20, tested: [0.125, 0.222, 0.394, 0.701, 1.25, 2.22, 3.94, 7.01, 12.5]}
    - &b {level_db_sl: 40, tested: [0.0929, 0.165, 0.294, 0.522, 0.929, 1.65, 2.94, 5.22, 9.29]}
    - &c {level_db_sl: 80, tested: [0.0503, 0.0894, 0.159, 0.283, 0.503, 0.894, 1.59, 2.83, 5.03]}

stimulus:
  kind: tone
  frequency_hz: 1000
  duration_ms: 500
  ramp_ms: 10
  level_db_sl: $point.level_db_sl
  sl_re: 14.8
  gain_db: $delta_l_db

periphery: {kind: bruce2018, channels: 110, low_hz: 200, high_hz: 9000, fibres: 20000}

observers:
  model: {kind: template}

procedure:
  kind: nafc
  intervals: 2
  variable: delta_l_db
  reference: {delta_l_db: 0}
  track: {kind: constant, values: $point.tested, trials: 60}

thresholds:
  fit: {kind: psychometric, p_correct: 0.707}

analyses:
  people:
    kind: compare
    human: jesteadt1977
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
