# What all of Lindahl et al.'s studies share: a gap in noise, the ear and the yes/no task.
seed: 1

stimulus:
  kind: gap
  carrier: {kind: noise, low_hz: 20, high_hz: 16000, duration_ms: 502.5, ramp_ms: 2.5}
  gap_ms: $gap_ms
  ramp_ms: 2.5
  low_hz: 20
  high_hz: 16000
  pad_ms: [98.75, 198.75]  # puts the midpoints of the noise's ramps at 100 and 600 ms

periphery: {kind: bruce2018, channels: 200, fibres: 32000}

procedure:
  kind: yes_no
  variable: gap_ms
  reference: {gap_ms: 0}
  criterion: 0.5           # for the network's probability; it means nothing to the neurometric score
  catch_share: 0.12        # which leaves about 15 trials with each gap
  track: {kind: constant, values: {from: 1, to: 39, step: 1}, trials: 17}

thresholds:
  ideal: {kind: ideal_criterion}           # the paper's choice

presets:
  laptop:
    procedure.catch_share: 0.2
    procedure.track: {kind: constant, values: [1, 2, 3, 4, 5, 6, 8, 11, 15, 24, 39], trials: 15}
  smoke:
    periphery.channels: 33
    periphery.fibres: 330
    procedure.track: {kind: constant, values: [4, 39], trials: 2}
