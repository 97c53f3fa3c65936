# Battery: a gap between two tones, against Schneider and Hamstra (1999).
# From the version in github.com/pjnr1/gapnet: 2 kHz at 90 dB SPL, with Gaussian edges of SD 0.5 ms.
# Assumed: raised-cosine edges of 2.2 ms, which rise as fast but splatter more; a gap that is cut
# out of the two markers, which rules out those of 5 ms and less; two intervals and 70.7 % correct.
name: battery-gap-tone
seed: 1

conditions:
  point:                   # each is tested from a tenth of people's threshold to ten times it
    - &a {marker_duration_ms: 40, both_ms: 80, tested: [0.181, 0.322, 0.572, 1.02, 1.81, 3.22, 5.72, 10.2, 18.1]}
    - &b {marker_duration_ms: 200, both_ms: 400, tested: [0.231, 0.411, 0.73, 1.3, 2.31, 4.11, 7.3, 13, 23.1]}
    - {marker_duration_ms: 500, both_ms: 1000, tested: [0.36, 0.64, 1.14, 2.02, 3.6, 6.4, 11.4, 20.2, 36]}

stimulus:
  kind: gap
  carrier: {kind: tone, frequency_hz: 2000, level_db_spl: 90, duration_ms: $point.both_ms, ramp_ms: 2.2}
  gap_ms: $gap_ms
  at_ms: $point.marker_duration_ms
  ramp_ms: 2.2

periphery: {kind: bruce2018, channels: 110, low_hz: 200, high_hz: 9000, fibres: 20000}

observers:
  model: {kind: template}

procedure:
  kind: nafc
  intervals: 2
  variable: gap_ms
  reference: {gap_ms: 0}
  track: {kind: constant, values: $point.tested, trials: 60}

thresholds:
  fit: {kind: psychometric, p_correct: 0.707}

analyses:
  people:
    kind: compare
    human: schneider1999
    human_where: {group: younger}
    scale: ratio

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
