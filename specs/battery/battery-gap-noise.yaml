# Battery: a gap in a burst of noise, against Snell and Hu (1995).
# From the study's abstract: 150 ms of noise below 6 kHz at 75 dB SPL, 10-ms ramps, a gap with 1-ms
# ramps that starts 60 ms after the onset ramp, three intervals.
# Assumed: 70.7 % correct, no filtering after the gap, and that its centre, not its start, is fixed.
name: battery-gap-noise
seed: 1

conditions:
  point:                   # each is tested from a tenth of people's threshold to ten times it
    - &a {at_ms: 71, tested: [0.201, 0.357, 0.636, 1.13, 2.01, 3.57, 6.36, 11.3, 20.1]}

stimulus:
  kind: gap
  carrier: {kind: noise, high_hz: 6000, level_db_spl: 75, duration_ms: 150, ramp_ms: 10}
  gap_ms: $gap_ms
  at_ms: $point.at_ms
  ramp_ms: 1

periphery: {kind: bruce2018, channels: 110, low_hz: 200, high_hz: 9000, fibres: 20000}

observers:
  model: {kind: template}

procedure:
  kind: nafc
  intervals: 3
  variable: gap_ms
  reference: {gap_ms: 0}
  track: {kind: constant, values: $point.tested, trials: 60}

thresholds:
  fit: {kind: psychometric, p_correct: 0.707}

analyses:
  people:
    kind: compare
    human: snell1995
    human_where: {delay_ms: 60}
    scale: ratio

presets:
  quick:
    conditions.point: [*a]
    periphery: {kind: bruce2018, channels: 78, low_hz: 200, high_hz: 5000, fibres: 1500}
    procedure.track.trials: 20
  smoke:
    conditions.point: [*a]
    periphery: {kind: bruce2018, cfs_hz: [250, 500, 1000, 2000, 4000, 8000], fibres: 60}
    observers.model.pairs: 2
    procedure.track.trials: 1
