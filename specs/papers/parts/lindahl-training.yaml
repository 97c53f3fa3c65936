# Lindahl et al.'s network, trained on both of the paper's sets of sounds, and on each set alone.
extends: lindahl-task.yaml
subjects: {count: 4, vary: [weights]}      # the networks share one ear

observers:
  cnn: &cnn
    kind: cnn
    network: {kind: lindahl, variant: L3, channel_factor: 32}
    window_ms: [0, 700]
    jitter_ms: 50
    normalisation: none
    epochs: 40
    learning_rate: 0.0001
    weight_decay: 0.5
    betas: [0.9, 0.99]
    epsilon: 0.00001
    decay_biases: false
    training:
      listener: normal
      sets:
        - &noise
          tokens: 3300     # pairs, with and without the gap
          stimulus:
            kind: gap
            carrier:
              {kind: noise, low_hz: 20, high_hz: 16000, duration_ms: 502.5, ramp_ms: 2.5, level_db_spl: $level_db_spl}
            gap_ms: $gap_ms
            at_ms: $at_ms
            ramp_ms: 2.5
            low_hz: 20
            high_hz: 16000
            pad_ms: [98.75, 198.75]
          conditions:
            level_db_spl: {from: 20, to: 70, step: 5}
            at_ms: [250, 300, 450, 500]
            gap_ms:        # Eqs. 17 and 18
              [1, 1.03, 1.07, 1.1, 1.14, 1.18, 1.22, 1.27, 1.32, 1.37, 1.43, 1.49, 1.55, 1.62, 1.69,
               1.76, 1.84, 1.93, 2.02, 2.12, 2.22, 2.33, 2.45, 2.58, 2.71, 2.85, 3, 3.16, 3.33,
               3.51, 3.71, 3.91, 4.13, 4.36, 4.61, 4.88, 5.16, 5.45, 5.77, 6.11, 6.47, 6.85, 7.26,
               7.69, 8.16, 8.65, 9.17, 9.73, 10.32, 10.95, 11.62, 12.33, 13.09, 13.9, 14.76, 15.68,
               16.65, 17.69, 18.79, 19.97, 21.22, 22.54, 23.96, 25.47, 27.07, 28.77, 30.59, 32.52,
               34.58, 36.76, 39.09, 41.57, 44.21, 47.01, 50]
        - &babble
          tokens: 24000
          stimulus:
            kind: rove
            parameter: at_ms
            plus_minus: 150
            stimulus:
              kind: gap
              carrier:
                kind: babble
                name: speech/librispeech   # or `folder`; the paper has the HCRC Map Task corpus
                talkers: $talkers
                duration_ms: 502.5
                ramp_ms: 2.5
                level_db_spl: $level_db_spl
              gap_ms: $gap_ms
              at_ms: 350
              ramp_ms: 2.5
              pad_ms: [98.75, 198.75]
          conditions:
            level_db_spl: [20, 25, 30, 40, 50, 60, 70, 80, 90, 100]
            talkers: [3, 4, 5, 6, 7, 8]
            gap_ms: {from: 1, to: 100, step: 1}
  noise: {<<: *cnn, training: *noise}
  babble: {<<: *cnn, training: *babble}

presets:
  laptop: {subjects.count: 2}
  smoke: {subjects.count: 1}
