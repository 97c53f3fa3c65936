# Lindahl et al., appendices A.1 and A.4: kernels, channel factor, hidden layer and fibre types.
# See lindahl.yaml for the main study.
name: lindahl-networks
extends: parts/lindahl-cnn.yaml

conditions:
  network:
    L3: {kind: lindahl, variant: L3}
    L4: {kind: lindahl, variant: L4}
    L5: {kind: lindahl, variant: L5}
    L6: {kind: lindahl, variant: L6}
    C4: {kind: lindahl, channel_factor: 4}
    C8: {kind: lindahl, channel_factor: 8}
    C16: {kind: lindahl, channel_factor: 16}
    hidden_256: {kind: lindahl, hidden_units: 256}
  fibre_types: [summed, separate]
  level_db_spl: {from: 20, to: 80, step: 5}
  fibre_loss: [0, 0.2, 0.4, 0.6, 0.8]
  at_ms: [350]             # training moves the gap
exclude:
  - {fibre_types: separate, network: [L4, L5, L6, C4, C8, C16, hidden_256]}

stimulus:
  carrier: {level_db_spl: $level_db_spl}
  at_ms: $at_ms

listeners:
  synaptopathy: {fibre_loss: $fibre_loss}

observers:
  cnn: {network: $network, fibre_types: $fibre_types, training: {listener: {}}}

presets:
  laptop:                  # only networks that read 7 channels, which spares the rest of the nerve
    observers.cnn.network.channel_factor: null   # each network has its own
    conditions.network:
      L3: {kind: lindahl, channel_factor: 16}
      L5: {kind: lindahl, channel_factor: 16, variant: L5}
      C4: {kind: lindahl, channel_factor: 4}
      C8: {kind: lindahl, channel_factor: 8}
      hidden_256: {kind: lindahl, channel_factor: 16, hidden_units: 256}
    exclude.0.network: [L5, C4, C8, hidden_256]
    conditions.level_db_spl: [20, 30, 40, 60, 80]
  smoke:
    observers.cnn.network.channel_factor: null   # each network has its own
    conditions.network:
      L3: {kind: lindahl, channel_factor: 2, hidden_units: 8, variant: L3}
      L4: {kind: lindahl, channel_factor: 2, hidden_units: 8, variant: L4}
      L5: {kind: lindahl, channel_factor: 2, hidden_units: 8, variant: L5}
      L6: {kind: lindahl, channel_factor: 2, hidden_units: 8, variant: L6}
    exclude.0.network: [L4, L5, L6]
    conditions.level_db_spl: [60]
    conditions.fibre_loss: [0, 0.8]
