# Frequency discrimination: the smallest rise in a tone's frequency that is heard by place alone.
name: frequency-discrimination
seed: 1

conditions:
  site:                    # values that go together: the channels lie around the tone
    - {frequency_hz: 500, low_hz: 350, high_hz: 700}
    - {frequency_hz: 2000, low_hz: 1400, high_hz: 2800}

stimulus:
  kind: rove               # so that the level is no cue
  parameter: level_db_spl
  plus_minus: 3
  stimulus:
    kind: tone
    frequency_hz: $site.frequency_hz
    shift_percent: $shift_percent
    duration_ms: 100
    ramp_ms: 10
    level_db_spl: 40

periphery: {kind: bruce2018, channels: 16, low_hz: $site.low_hz, high_hz: $site.high_hz, fibres: 1600}

observers:
  rate_place: {kind: rate_place}

procedure:
  kind: nafc
  intervals: 2
  variable: shift_percent
  reference: {shift_percent: 0}
  track: {kind: staircase, start: 4, steps: [2, 1.41], multiplicative: true, repeats: 5}

thresholds:
  reversals: {kind: reversals, last: 8}

presets:
  smoke: {periphery.fibres: 160, observers.rate_place.pairs: 2, procedure.track.max_trials: 4}
