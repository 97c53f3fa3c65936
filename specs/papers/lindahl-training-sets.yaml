# Lindahl et al., appendix A.2: networks that learn from noise alone, or from one kind of babble.
# The paper validates on gaps in noise. Here the test trials do that, at several epochs.
# See lindahl.yaml for the main study.
name: lindahl-training-sets
extends: parts/lindahl-training.yaml

conditions:
  talkers: [3, 4, 5, 6, 7, 8]
  test_epoch: &epochs [10, 50, 100, 200]
  level_db_spl: [40]
  at_ms: [350]             # training moves the gap

stimulus:
  carrier: {level_db_spl: $level_db_spl}
  at_ms: $at_ms

listeners:
  normal: {}

observers:
  cnn: null
  noise: &longer {epochs: 200, keep_epochs: *epochs, test_epoch: $test_epoch}
  babble:                  # one network for each number of talkers
    <<: *longer
    training: {tokens: 4000, conditions: {talkers: null}}

presets:
  laptop:
    conditions.talkers: [3, 8]
    conditions.test_epoch: &fewer [2, 10, 20]
    observers.noise.keep_epochs: *fewer
    observers.noise.epochs: 20
    observers.noise.network.channel_factor: 16
    observers.noise.learning_rate: 0.001
    observers.babble.keep_epochs: *fewer
    observers.babble.epochs: 20
    observers.babble.network.channel_factor: 16
    observers.babble.learning_rate: 0.001
  smoke:
    conditions.talkers: [3]
    conditions.test_epoch: [1]
    observers.noise.keep_epochs: [1]
    observers.noise.epochs: 1
    observers.noise.network.channel_factor: 2
    observers.noise.training.tokens: 3
    observers.noise.training.conditions: {level_db_spl: [60], gap_ms: [20]}
    observers.babble.keep_epochs: [1]
    observers.babble.epochs: 1
    observers.babble.network.channel_factor: 2
    observers.babble.training.tokens: 3
    observers.babble.training.conditions: {level_db_spl: [60], gap_ms: [20]}
