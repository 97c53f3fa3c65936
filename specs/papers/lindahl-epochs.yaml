# Lindahl et al., appendix A.3: gap thresholds against the length of training.
# See lindahl.yaml for the main study.
name: lindahl-epochs
extends: parts/lindahl-cnn.yaml

conditions:
  test_epoch: &epochs
    [20, 40, 60, 80, 100, 120, 140, 160, 180, 200, 220, 240, 260, 280, 300, 320, 340, 360, 380, 400]
  level_db_spl: [40]
  fibre_loss: [0, 0.2, 0.4, 0.6, 0.8]
  at_ms: [350]             # training moves the gap

stimulus:
  carrier: {level_db_spl: $level_db_spl}
  at_ms: $at_ms

listeners:
  synaptopathy: {fibre_loss: $fibre_loss}

observers:
  cnn: {epochs: 400, keep_epochs: *epochs, test_epoch: $test_epoch, training: {listener: {}}}

presets:
  laptop:
    subjects.count: 4
    conditions.test_epoch: &fewer [2, 4, 8, 16, 24, 32]
    observers.cnn.keep_epochs: *fewer
    observers.cnn.epochs: 32
    observers.cnn.network.channel_factor: 16
  smoke:
    conditions.fibre_loss: [0, 0.8]
    conditions.test_epoch: [1, 2]
    observers.cnn.keep_epochs: [1, 2]
    observers.cnn.epochs: 2
