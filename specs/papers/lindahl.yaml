# Lindahl et al.: gap detection by a network on the auditory nerve, with synaptopathy and hair-cell loss.
# Needs the extra `nn`, and speech for babble. Results: docs/replications/lindahl.md.
name: lindahl
seed: 1
subjects: {count: 4, vary: [weights]}      # four networks on one ear

conditions:
  level_db_sl: {from: 5, to: 85, step: 5}
  audiogram: [N3]          # stands in for the neuropathy group of Zeng et al. (2005); or name a file
exclude:                   # the paper stops at 100 dB SPL
  - {listener: [mixed, mixed_80, inner, outer], level_db_sl: [45, 50, 55, 60, 65, 70, 75, 80, 85]}

stimulus:                  # the midpoints of the noise's ramps are at 100 and 600 ms
  kind: gap
  carrier:
    {kind: noise, low_hz: 20, high_hz: 16000, duration_ms: 502.5, ramp_ms: 2.5, level_db_sl: $level_db_sl, sl_re: pta}
  gap_ms: $gap_ms
  ramp_ms: 2.5
  low_hz: 20
  high_hz: 16000
  pad_ms: [98.75, 198.75]

periphery: {kind: bruce2018, channels: 200, fibres: 32000}

listeners:
  normal: {}
  synaptopathy_20: {fibre_loss: 0.2}
  synaptopathy_40: {fibre_loss: 0.4}
  synaptopathy_60: {fibre_loss: 0.6}
  synaptopathy_80: {fibre_loss: 0.8}
  mixed: {audiogram: $audiogram}           # two thirds of the loss from outer hair cells
  mixed_80: {audiogram: $audiogram, fibre_loss: 0.8}
  inner: {audiogram: $audiogram, ohc_share: 0}
  outer: {audiogram: $audiogram, ohc_share: 1}

observers:
  cnn:                     # reads 7 of the 200 channels; lindahl-all-channels.yaml reads them all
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
        - tokens: 3300     # pairs, with and without the gap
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
        - tokens: 24000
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
  neurometric: {kind: neurometric, smoothing_ms: 15, window_ms: [200, 600], counts_offset: true}

procedure:
  kind: yes_no
  variable: gap_ms
  reference: {gap_ms: 0}
  criterion: 0.5           # for the network's probability; it means nothing to the neurometric score
  catch_share: 0.12        # which leaves about 15 trials with each gap
  track: {kind: constant, values: {from: 1, to: 39, step: 1}, trials: 17}

thresholds:
  ideal: {kind: ideal_criterion}           # the paper's choice
  fixed: {kind: fixed_criterion, criterion: 0.5}
  output: {kind: decision_variable}

presets:
  laptop:
    subjects.count: 2
    conditions.level_db_sl: [5, 10, 15, 20, 30, 40, 60]
    exclude:
      - {listener: [mixed, mixed_80, inner, outer], level_db_sl: 60}
      - {observer: neurometric, level_db_sl: [5, 10, 15, 20, 40, 60]}
      - {observer: neurometric, listener: [mixed, mixed_80, outer]}
    observers.cnn.network.channel_factor: 8
    observers.cnn.epochs: 20               # steps times learning rate come to the same as in the paper
    observers.cnn.learning_rate: 0.001
    observers.cnn.training.sets.0.tokens: 660
    observers.cnn.training.sets.1.tokens: 4800
    procedure.catch_share: 0.2
    procedure.track: {kind: constant, values: [1, 2, 3, 4, 5, 6, 8, 11, 15, 24, 39], trials: 15}
  smoke:
    subjects.count: 1
    conditions.level_db_sl: [30]
    exclude: [{listener: [synaptopathy_20, synaptopathy_40, synaptopathy_60, mixed, inner]}]
    stimulus.carrier.sl_re: 40             # spares the search for each ear's audiogram
    periphery.channels: 33
    periphery.fibres: 330
    observers.cnn.network.channel_factor: 2
    observers.cnn.epochs: 1
    observers.cnn.training.sets.0.tokens: 2
    observers.cnn.training.sets.0.conditions: {level_db_spl: [60], at_ms: [250], gap_ms: [20]}
    observers.cnn.training.sets.1.tokens: 2
    observers.cnn.training.sets.1.conditions: {level_db_spl: [60], talkers: [3], gap_ms: [50]}
    procedure.track: {kind: constant, values: [4, 39], trials: 2}
