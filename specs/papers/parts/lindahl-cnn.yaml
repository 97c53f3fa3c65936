# The network of Lindahl et al.'s main study alone, with the presets that shorten its training.
extends: lindahl-training.yaml

observers: {noise: null, babble: null}

presets:
  laptop:
    observers.cnn.network.channel_factor: 8
    observers.cnn.epochs: 20               # steps times learning rate come to the same as in the paper
    observers.cnn.learning_rate: 0.001
    observers.cnn.training.sets.0.tokens: 660
    observers.cnn.training.sets.1.tokens: 4800
  smoke:
    observers.cnn.network.channel_factor: 2
    observers.cnn.epochs: 1
    observers.cnn.training.sets.0.tokens: 2
    observers.cnn.training.sets.0.conditions: {level_db_spl: [60], at_ms: [250], gap_ms: [20]}
    observers.cnn.training.sets.1.tokens: 2
    observers.cnn.training.sets.1.conditions: {level_db_spl: [60], talkers: [3], gap_ms: [50]}
