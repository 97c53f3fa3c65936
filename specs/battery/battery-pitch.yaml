# Battery: discrimination of a complex tone's fundamental, against Bernstein and Oxenham (2005).
# From the study's abstract: sine phase, a passband of 2.5 to 3.5 kHz, about 48 dB SPL a component,
# in noise. From the replica in github.com/msaddler/pitchnet: fourth-order skirts, and noise with a
# spectrum level of 15 dB that falls by 2 dB an octave from 600 Hz.
# Assumed: pink noise with that noise's level at 3 kHz, straight skirts, 300 ms with 20-ms ramps, no
# rove, two intervals and 70.7 % correct.
name: battery-pitch
seed: 1

conditions:
  point:                   # each is tested from a tenth of people's threshold to ten times it
    - {f0_hz: 50, tested: [0.601, 1.07, 1.9, 3.38, 6.01, 10.7, 19, 33.8, 60.1]}
    - {f0_hz: 75, tested: [0.467, 0.83, 1.48, 2.63, 4.67, 8.3, 14.8, 26.3, 46.7]}
    - &a {f0_hz: 100, tested: [0.452, 0.804, 1.43, 2.54, 4.52, 8.04, 14.3, 25.4, 45.2]}
    - {f0_hz: 150, tested: [0.141, 0.251, 0.446, 0.793, 1.41, 2.51, 4.46, 7.93, 14.1]}
    - {f0_hz: 200, tested: [0.0667, 0.119, 0.211, 0.375, 0.667, 1.19, 2.11, 3.75, 6.67]}
    - &b {f0_hz: 300, tested: [0.0401, 0.0713, 0.127, 0.225, 0.401, 0.713, 1.27, 2.25, 4.01]}

stimulus:
  kind: mix
  parts:
    - kind: harmonic_complex
      f0_hz: $point.f0_hz
      shift_percent: $shift_percent
      low_hz: 2500
      high_hz: 3500
      skirt_db_per_octave: 24
      component_level_db_spl: 48
      duration_ms: 300
      ramp_ms: 20
    - {kind: noise, spectrum: pink, spectrum_level_db: 15.1, low_hz: 600, high_hz: 16000, duration_ms: 300, ramp_ms: 20}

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
    human: bernstein2005
    human_where: {phase: sine}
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
