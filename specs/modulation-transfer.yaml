# Modulation transfer function: the shallowest amplitude modulation of noise that is heard, by rate.
name: modulation-transfer
seed: 1

conditions:
  modulation_hz: [8, 32, 128, 256]

stimulus:
  kind: am
  carrier: {kind: noise, duration_ms: 250, ramp_ms: 10, level_db_spl: 50}
  modulation_hz: $modulation_hz
  depth_db: $depth_db      # 20 log10(m)

periphery: {kind: bruce2018, channels: 8, low_hz: 2000, high_hz: 8000, fibres: 400}

observers:
  template: {kind: template}

procedure:
  kind: nafc
  intervals: 3
  variable: depth_db
  reference: {depth_db: off}
  track: {kind: staircase, start: -4, steps: [6, 4, 2], bounds: [null, 0], repeats: 5}

thresholds:
  reversals: {kind: reversals, last: 8}

presets:
  smoke:
    conditions.modulation_hz: [32]
    periphery.fibres: 160
    observers.template.pairs: 2
    procedure.track.max_trials: 4
