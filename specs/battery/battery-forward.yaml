# Battery: growth of forward masking, against JASA 124, 2196-2215 (2008).
# The study's table gives only frequencies and levels. Taken from the abstract of a similar study
# (Schairer, Nizami, Reimer and Jesteadt, 2003): a 200-ms masker, a 10-ms signal, and the middle one of
# its delays, 10 ms.
# Assumed: the ramps, two intervals and 70.7 % correct. So this is the least certain of the tasks.
name: battery-forward
seed: 1

conditions:
  point:                   # each is tested from 20 dB below people's threshold to 20 dB above it
    - {signal_frequency_hz: 250, masker_frequency_hz: 250, masker_level_db_spl: 50, from_db: 25, to_db: 65}
    - {signal_frequency_hz: 250, masker_frequency_hz: 250, masker_level_db_spl: 70, from_db: 37, to_db: 77}
    - {signal_frequency_hz: 250, masker_frequency_hz: 250, masker_level_db_spl: 90, from_db: 47, to_db: 87}
    - &a {signal_frequency_hz: 4000, masker_frequency_hz: 4000, masker_level_db_spl: 50, from_db: 17, to_db: 57}
    - {signal_frequency_hz: 4000, masker_frequency_hz: 4000, masker_level_db_spl: 70, from_db: 24, to_db: 64}
    - &b {signal_frequency_hz: 4000, masker_frequency_hz: 4000, masker_level_db_spl: 90, from_db: 32, to_db: 72}

stimulus:
  kind: masker_probe
  masker: {kind: tone, frequency_hz: $point.masker_frequency_hz, level_db_spl: $point.masker_level_db_spl, duration_ms: 200, ramp_ms: 2}
  probe: {kind: tone, frequency_hz: $point.signal_frequency_hz, level_db_spl: $signal_db_spl, duration_ms: 10, ramp_ms: 5}
  delay_ms: 10

periphery: {kind: bruce2018, channels: 110, low_hz: 200, high_hz: 9000, fibres: 20000}

observers:
  model: {kind: template}

procedure:
  kind: nafc
  intervals: 2
  variable: signal_db_spl
  reference: {signal_db_spl: off}
  track: {kind: constant, values: {from: $point.from_db, to: $point.to_db, step: 5}, trials: 60}

thresholds:
  fit: {kind: psychometric, p_correct: 0.707}

analyses:
  people:
    kind: compare
    human: forward_masking2008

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
