# Which mix of fibre loss and hair-cell loss gives the 13 ms gap thresholds of listeners with neuropathy?
# For `hearsim fit`. It is lindahl.yaml's `laptop` network. Assumptions and answer: docs/fitting.md.
name: lindahl-neuropathy
extends: parts/lindahl-cnn.yaml
subjects: {count: 1}

conditions:
  level_db_sl: [20, 30, 40]

stimulus:
  carrier: {level_db_sl: $level_db_sl, sl_re: pta}

listeners:
  normal: {}
  neuropathy: {audiogram: N3, ohc_share: 1, fibre_loss: 0.7752}   # what the fit gave

observers:
  cnn:                     # reads 7 of the 200 channels; lindahl-all-channels.yaml reads them all
    network: {channel_factor: 8}
    epochs: 20
    learning_rate: 0.001
    training:
      sets: {0: {tokens: 660}, 1: {tokens: 4800}}

procedure:
  catch_share: 0.2
  track: {values: [2, 4, 6, 8, 11, 14, 18, 24, 31, 39], trials: 25}

fit:
  free:
    listeners.neuropathy.fibre_loss: [0, 0.95]
    listeners.neuropathy.ohc_share: [0, 1]
  human: zeng2005          # "around 13 ms until 40 dB SL"
  columns: {listener: group}
  human_error: 1.15        # our reading of "around"
  hold_out: {level_db_sl: 30}
  evaluations: 65

presets:
  laptop: null
  smoke:
    stimulus.carrier.sl_re: 40             # spares the search for each ear's audiogram
    fit.evaluations: 10
