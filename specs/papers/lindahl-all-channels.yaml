# Is Lindahl's network still hurt by synaptopathy when it reads all 200 channels, and not 7?
# This study is not in the paper. It is lindahl.yaml with sounds of 300 ms in place of 800, since
# every sound needs the whole nerve. Results: docs/replications/lindahl.md.
name: lindahl-all-channels
extends: parts/lindahl-cnn.yaml

conditions:
  level_db_sl: {from: 5, to: 40, step: 5}
  reads: {seven: false, all: true}
  trained_on: [normal, synaptopathy_80]    # the second shows what retraining recovers
exclude:
  - {trained_on: synaptopathy_80, listener: [normal, inner, outer]}
  - {observer: cnn, listener: [seven_normal, seven_synaptopathy_80]}

stimulus:                  # the midpoints of the noise's ramps are at 20 and 270 ms
  carrier: {duration_ms: 252.5, level_db_sl: $level_db_sl, sl_re: pta}
  pad_ms: &pad [18.75, 28.75]

listeners:
  normal: {}
  synaptopathy_80: {fibre_loss: 0.8}
  inner: {audiogram: N3, ohc_share: 0}
  outer: {audiogram: N3, ohc_share: 1}
  seven_normal:            # for the neurometric observer: just the part of the nerve that L3 reads
    periphery: &seven {kind: bruce2018, channels: 7, high_hz: 16730, fibres: 1086}
  seven_synaptopathy_80: {periphery: *seven, fibre_loss: 0.8}

observers:
  cnn:
    network: {pool_channels: $reads}
    window_ms: [0, 285]
    jitter_ms: 15
    training:
      listener: $trained_on
      sets:
        0:
          stimulus: {carrier: {duration_ms: 252.5}, pad_ms: *pad}
          conditions: {at_ms: [95, 120, 195, 220]}
        1:
          stimulus:
            plus_minus: 50
            stimulus: {carrier: {duration_ms: 252.5}, at_ms: 145, pad_ms: *pad}
  neurometric: {kind: neurometric, smoothing_ms: 15, window_ms: [70, 270], counts_offset: true}

presets:
  laptop:
    conditions.level_db_sl: [10, 20, 40]
    exclude:
      - {trained_on: synaptopathy_80, listener: [normal, inner, outer]}
      - {trained_on: synaptopathy_80, reads: all}
      - {observer: cnn, listener: [seven_normal, seven_synaptopathy_80]}
    observers.cnn.batch_size: 16
    observers.cnn.epochs: 27               # steps times learning rate come to the same as in the paper
    observers.cnn.training.sets.0.tokens: 400
    observers.cnn.training.sets.1.tokens: 600
  smoke:
    conditions.level_db_sl: [30]
    stimulus.carrier.sl_re: 40             # spares the search for each ear's audiogram
    observers.cnn.training.sets.0.conditions: {level_db_spl: [60], at_ms: [95], gap_ms: [20]}
