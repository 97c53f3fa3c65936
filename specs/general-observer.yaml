# One observer for every task: a network that never met frequency modulation is asked to detect it.
name: general-observer
seed: 1

conditions:
  modulation_hz: [4, 20]

stimulus:
  kind: fm
  carrier: {kind: tone, frequency_hz: 1000, duration_ms: 250, ramp_ms: 10, level_db_spl: 60}
  modulation_hz: $modulation_hz
  deviation_hz: $deviation_hz

periphery: {kind: bruce2018, channels: 24, low_hz: 500, high_hz: 2000, fibres: 800}

observers:
  general: {kind: general}                   # hears 32 pairs of target and reference first
  unpractised: {kind: general, pairs: 0}     # only picks the odd one of the three

procedure:
  kind: nafc
  intervals: 3
  variable: deviation_hz
  reference: {deviation_hz: 0}
  track: {kind: constant, values: [0.5, 1, 2, 4, 8, 16, 32, 64], trials: 30}

thresholds:
  fit: {kind: psychometric, p_correct: 0.707}

presets:
  smoke:
    conditions.modulation_hz: [20]
    periphery.fibres: 160
    observers.general.pairs: 2
    procedure.track.trials: 1
