# Martens, Briaire & Frijns (2026): modulation detection, in normal and electric hearing.
# MethodsX 16, 103807. Needs the extra `implant`. Results: docs/replications/martens.md.
name: martens-modulation
seed: 1

conditions:
  sigma: {from: 0.2, to: 2.0, step: 0.2}
  temperature: [0.00002, 0.0002, 0.002, 0.02, 0.2, 2]
  memory: [easiest, current]   # the paper's RT_max and RT

stimulus:
  kind: am
  carrier:
    {kind: tone, frequency_hz: 1500, duration_ms: 300, level_db_spl: 65, ramp_ms: 1.5, ramp_shape: gaussian}
  modulation_hz: 40
  depth_db: $depth_db
  phase_deg: -90

listeners:
  normal:                  # 50 fibres a channel, in the 28 critical bands that the study keeps
    periphery:
      kind: bruce2018
      low_hz: 290
      high_hz: 7770
      channels: 927
      fibres: 46350
      fibre_shares: {low: 0.2, medium: 0.2, high: 0.6}
      frozen: true         # the memory is one response that counts as clean, so spikes must repeat
  electric:                # every second fibre along the array
    periphery: {kind: implant, low_hz: 290, high_hz: 7770, fibres: 920, channels: 920, frozen: true}

observers:                 # the window is a bin short of the sound's end, which leaves out the later response
  hamacher: {kind: hamacher, pairs: 1, window_ms: &heard [0, 299.8], learn_at: current, relative_noise: $sigma}
  softmax:
    {kind: softmax, pairs: 1, window_ms: *heard, learn_at: easiest, relative_noise: $sigma, temperature: $temperature}
  figure_4: {kind: softmax, pairs: 1, window_ms: *heard, learn_at: $memory, relative_noise: 0.009, temperature: 0.0009}
  # Not in the paper, which changes decision and memory together: each with the other's memory.
  hamacher_easiest: {kind: hamacher, pairs: 1, window_ms: *heard, learn_at: easiest, relative_noise: 0.6}
  softmax_current: {kind: softmax, pairs: 1, window_ms: *heard, learn_at: current, relative_noise: 0.6, temperature: 0.02}

procedure:
  kind: odd_one_out
  intervals: 3
  variable: depth_db
  reference: {depth_db: off}
  track: {kind: constant, values: {from: -60, to: 0, step: 3}, trials: 100}

presets:
  laptop:
    conditions.sigma: [0.2, 0.6, 1.2, 2.0]
    listeners.normal.periphery.channels: 112
    listeners.normal.periphery.fibres: 5600
    listeners.electric.periphery.channels: 230
    listeners.electric.periphery.fibres: 230
    procedure.track.values: {from: -60, to: 0, step: 6}
    procedure.track.trials: 50
  smoke:
    conditions.sigma: [0.6]
    conditions.temperature: [0.02, 2]
    listeners.normal.periphery.channels: 16
    listeners.normal.periphery.low_hz: 900
    listeners.normal.periphery.high_hz: 1800
    listeners.normal.periphery.fibres: 160
    listeners.electric.periphery.channels: 30
    listeners.electric.periphery.fibres: 30
    procedure.track.values: [-60, 0]
    procedure.track.trials: 2
