# Haro et al. (2020): digits in noise, after hearing loss and adaptation.
# Needs the extra `nn`. Results: docs/replications/haro.md. Fig. 4 is haro-similarity.yaml.
name: haro
extends: parts/haro-ears.yaml
subjects: {count: 6, vary: [weights, fold]}   # one ear, so the folds share their examples

conditions:
  adapt: [last, all]       # these two are for the recovery of Fig. 10
  adapted_epochs: &kept [0, 0.25, 1, 2, 3.8, 7.6, 15.2]

stimulus:
  kind: in_noise
  signal: {kind: item, level_db_spl: 70, duration_ms: 700}
  noise: {kind: noise, low_hz: 20, high_hz: 20000, duration_ms: 700}   # the paper gives no band
  snr_db: $snr_db
  fixed: signal

observers:
  baseline:
    <<: &network
      kind: cnn
      network: {kind: haro, width: 1}
      bin_ms: 10
      window_ms: [0, 700]  # the network reads 70 bins, and not what follows the sound
      normalisation: input
      epochs: 3.8
      batch_size: 256
      optimiser: adam
      weight_decay: 0.001
    training: {listener: healthy}   # every recording at every SNR
  control: {<<: *network, training: {from: baseline, listener: healthy}}
  constrained: {<<: *network, adapt: last, training: {from: baseline}}
  unconstrained: {<<: *network, training: {from: baseline}}
  recovering:              # four times as long, and tested on the way
    <<: *network
    adapt: $adapt
    epochs: 15.2
    keep_epochs: *kept
    test_epoch: $adapted_epochs
    training: {from: baseline}

exclude:
  - {observer: baseline}
  - {observer: recovering, hearing: [normal, flat]}   # leaves the worst state, and the healthy ear
  - {observer: recovering, nerve: intact}
  - {observer: recovering, moc_gain_db: 20}
  - {observer: recovering, listener: healthy, adapt: last}

procedure:
  kind: classification
  corpus: {name: digits/fsdd}   # or {folder: AudioMNIST/data, pattern: "*/{digit}_{talker}_{take}.wav"}
  label: digit
  split: {by: talker, folds: 6}
  variable: snr_db
  track: {kind: constant, values: {from: -30, to: 70, step: 5}}

thresholds:
  srt: {kind: psychometric, p_correct: 0.5, asymptotes: free}

analyses:
  people: {kind: compare, human: haro2020, where: {listener: healthy, observer: control}}
  shifts: &shifts
    kind: threshold_shift
    reference: healthy
    where: {observer: &three [control, constrained, unconstrained]}
  effects: &anova
    kind: anova
    within: [hearing, nerve, moc_gain_db, observer]
    where: {listener: states, observer: *three}
  # Not in the paper. Unlike a threshold, the mean accuracy exists even if a curve stays below 50 %.
  accuracy_shifts: {<<: [*shifts, &mean {source: accuracy, outcome: p_correct, pool: [snr_db, class]}]}
  accuracy_effects: {<<: [*anova, *mean]}
  confusions: {kind: confusions, where: {snr_db: -20, observer: *three}, pool: [subject]}

presets:
  laptop:
    periphery.channels: 32
    periphery.high_hz: 4000   # where FSDD ends; the paper has 10,700 fibres below it, and this 10,240
    periphery.fibres_per_channel: {low: 64, medium: 64, high: 192}
    procedure.corpus.where: {take: [0, 1, 2, 3, 4, 5, 6, 7]}
    procedure.track: {kind: constant, values: [-25, -20, -15, -10, -5, 0, 10, 20], trials: 20}
    conditions.adapted_epochs: &few [0, 1, 3, 10, 30]
    observers:
      baseline:
        <<: &small
          <<: *network
          network: {kind: haro, width: 0.125}
          epochs: 10
          batch_size: 32
          validation: 0    # it would take one of the five talkers
        epochs: 20
        # Each recording five times. Adaptation hears it once, and so shares the first set.
        training: {listener: healthy, sets: [{tokens: 1}, {tokens: 4}]}
      control: {<<: *small, training: {from: baseline, listener: healthy, tokens: 1}}
      constrained: {<<: *small, adapt: last, training: {from: baseline, tokens: 1}}
      unconstrained: {<<: *small, training: {from: baseline, tokens: 1}}
      recovering:
        <<: *small
        adapt: $adapt
        epochs: 30
        keep_epochs: *few
        test_epoch: $adapted_epochs
        training: {from: baseline, tokens: 1}
    analyses.shifts: null   # these need a threshold in every fold, and some talkers stay below 50 %
    analyses.effects: null
  smoke:
    subjects.count: 2
    stimulus.signal.duration_ms: 100
    stimulus.noise.duration_ms: 100
    periphery.channels: 8
    periphery.fibres_per_channel: {low: 2, medium: 2, high: 6}
    procedure.corpus.where: {take: 0, digit: [0, 1, 2], talker: [george, jackson, theo]}
    procedure.split.folds: 3
    procedure.track.values: [-20, 0]
    conditions.adapted_epochs: [0, 15.2]
    observers.baseline.window_ms: [0, 100]
    observers.control.window_ms: [0, 100]
    observers.constrained.window_ms: [0, 100]
    observers.unconstrained.window_ms: [0, 100]
    observers.recovering.window_ms: [0, 100]
    observers.baseline.network.width: 0.01
    observers.control.network.width: 0.01
    observers.constrained.network.width: 0.01
    observers.unconstrained.network.width: 0.01
    observers.recovering.network.width: 0.01
    analyses.shifts: null   # so few trials give no thresholds
    analyses.effects: null
