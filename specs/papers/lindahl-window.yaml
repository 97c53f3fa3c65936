# Lindahl et al., section 4.6.4: does longer smoothing make the neurometric observer feel synaptopathy?
# See lindahl.yaml for the main study.
name: lindahl-window
extends: parts/lindahl-task.yaml

conditions:
  smoothing_ms: [15, 30]
  level_db_spl: {from: 20, to: 100, step: 5}
  fibre_loss: [0, 0.2, 0.4, 0.6, 0.8]

stimulus:
  carrier: {level_db_spl: $level_db_spl}

listeners:
  synaptopathy: {fibre_loss: $fibre_loss}

observers:
  neurometric: {kind: neurometric, smoothing_ms: $smoothing_ms, window_ms: [200, 600], counts_offset: true}

presets:
  laptop:
    conditions.level_db_spl: [20, 30, 40, 60, 80]
  smoke:
    conditions.level_db_spl: [60]
    conditions.fibre_loss: [0, 0.8]
    periphery.channels: 8
    periphery.fibres: 160
