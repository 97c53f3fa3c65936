# Forward masking: how the threshold of a brief tone recovers after a masker.
name: forward-masking
seed: 1

conditions:
  delay_ms: [5, 20, 80]
  masker_db_spl: [off, 70]

stimulus:
  kind: masker_probe
  masker: {kind: tone, frequency_hz: 2000, duration_ms: 100, ramp_ms: 5, level_db_spl: $masker_db_spl}
  probe: {kind: tone, frequency_hz: 2000, duration_ms: 10, ramp_ms: 5, level_db_spl: $probe_db_spl}
  delay_ms: $delay_ms      # the silence between them

periphery: {kind: bruce2018, channels: 8, low_hz: 1800, high_hz: 2200, fibres: 800}

observers:
  # The masker also silences spontaneous activity. Without noise of its own, the observer would
  # hear the probe better at 80 ms than in quiet.
  template: {kind: template, learn_at: 30, internal_noise: 20}

procedure:
  kind: nafc
  intervals: 2
  variable: probe_db_spl
  reference: {probe_db_spl: off}
  track: {kind: staircase, start: 50, steps: [8, 4, 2], repeats: 5}

thresholds:
  reversals: {kind: reversals, last: 8}

presets:
  smoke:
    conditions.delay_ms: [20]
    periphery.fibres: 160
    observers.template.pairs: 2
    procedure.track.max_trials: 4
