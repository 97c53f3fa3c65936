# Lindahl et al., section 4.6.4: does longer smoothing make the neurometric observer feel synaptopathy?
# See lindahl.yaml for the main study.
name: lindahl-window
seed: 1

conditions:
  smoothing_ms: [15, 30]
  level_db_spl: {from: 20, to: 100, step: 5}
  fibre_loss: [0, 0.2, 0.4, 0.6, 0.8]

stimulus:
  kind: gap
  carrier:
    {kind: noise, low_hz: 20, high_hz: 16000, duration_ms: 502.5, ramp_ms: 2.5, level_db_spl: $level_db_spl}
  gap_ms: $gap_ms
  ramp_ms: 2.5
  low_hz: 20
  high_hz: 16000
  pad_ms: [98.75, 198.75]

periphery: {kind: bruce2018, channels: 200, fibres: 32000}

listeners:
  synaptopathy: {fibre_loss: $fibre_loss}

observers:
  neurometric: {kind: neurometric, smoothing_ms: $smoothing_ms, window_ms: [200, 600], counts_offset: true}

procedure:
  kind: yes_no
  variable: gap_ms
  reference: {gap_ms: 0}
  criterion: 0.5           # spares the practice trials; the rule below sets its own
  catch_share: 0.12
  track: {kind: constant, values: {from: 1, to: 39, step: 1}, trials: 17}

thresholds:
  ideal: {kind: ideal_criterion}

presets:
  laptop:
    conditions.level_db_spl: [20, 30, 40, 60, 80]
    procedure.catch_share: 0.2
    procedure.track: {kind: constant, values: [1, 2, 3, 4, 5, 6, 8, 11, 15, 24, 39], trials: 15}
  smoke:
    conditions.level_db_spl: [60]
    conditions.fibre_loss: [0, 0.8]
    periphery.channels: 8
    periphery.fibres: 160
    procedure.track: {kind: constant, values: [4, 39], trials: 2}
