# Battery: a tone in noise of growing bandwidth, against van de Par and Kohlrausch (1999).
# From the Auditory Modeling Toolbox's version of the study: a 300-ms tone in 400 ms of noise at 70
# dB SPL, 50-ms ramps, three intervals, 70.7 % correct.
# Assumed: one ear for the diotic condition, the tone centred in time, and every token of noise at
# exactly that level, as in the toolbox.
name: battery-bandwidth
seed: 1

conditions:
  point:                   # each is tested from 20 dB below people's threshold to 20 dB above it
    - {signal_frequency_hz: 500, masker_bandwidth_hz: 100, from_db: -23, to_db: 17}
    - {signal_frequency_hz: 500, masker_bandwidth_hz: 1000, from_db: -31, to_db: 9}
    - {signal_frequency_hz: 1000, masker_bandwidth_hz: 25, from_db: -21, to_db: 19}
    - &a {signal_frequency_hz: 1000, masker_bandwidth_hz: 100, from_db: -24, to_db: 16}
    - &b {signal_frequency_hz: 1000, masker_bandwidth_hz: 1000, from_db: -32, to_db: 8}
    - {signal_frequency_hz: 4000, masker_bandwidth_hz: 250, from_db: -26, to_db: 14}
    - {signal_frequency_hz: 4000, masker_bandwidth_hz: 4000, from_db: -33, to_db: 7}

stimulus:
  kind: in_noise
  signal: {kind: tone, frequency_hz: $point.signal_frequency_hz, duration_ms: 300, ramp_ms: 50}
  noise:
    kind: noise
    centre_hz: $point.signal_frequency_hz
    bandwidth_hz: $point.masker_bandwidth_hz
    level_db_spl: 70
    duration_ms: 400
    ramp_ms: 50
  snr_db: $snr_db

periphery: {kind: bruce2018, channels: 110, low_hz: 200, high_hz: 9000, fibres: 20000}

observers:
  model: {kind: template}

procedure:
  kind: nafc
  intervals: 3
  variable: snr_db
  reference: {snr_db: off}
  track: {kind: constant, values: {from: $point.from_db, to: $point.to_db, step: 5}, trials: 60}

thresholds:
  fit: {kind: psychometric, p_correct: 0.707}

analyses:
  people:
    kind: compare
    human: vandepar1999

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
