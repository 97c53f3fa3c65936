# Lindahl et al.: gap detection by a network on the auditory nerve, with synaptopathy and hair-cell loss.
# Needs the extra `nn`, and speech for babble. Results: docs/replications/lindahl.md.
name: lindahl
extends: parts/lindahl-cnn.yaml

conditions:
  level_db_sl: {from: 5, to: 85, step: 5}
  audiogram: [N3]          # stands in for the neuropathy group of Zeng et al. (2005); or name a file
exclude:                   # the paper stops at 100 dB SPL
  - {listener: [mixed, mixed_80, inner, outer], level_db_sl: [45, 50, 55, 60, 65, 70, 75, 80, 85]}

stimulus:
  carrier: {level_db_sl: $level_db_sl, sl_re: pta}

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

observers:                 # `cnn` reads 7 of the 200 channels; lindahl-all-channels.yaml reads them all
  neurometric: {kind: neurometric, smoothing_ms: 15, window_ms: [200, 600], counts_offset: true}

thresholds:
  fixed: {kind: fixed_criterion, criterion: 0.5}
  output: {kind: decision_variable}

presets:
  laptop:
    conditions.level_db_sl: [5, 10, 15, 20, 30, 40, 60]
    exclude:
      - {listener: [mixed, mixed_80, inner, outer], level_db_sl: 60}
      - {observer: neurometric, level_db_sl: [5, 10, 15, 20, 40, 60]}
      - {observer: neurometric, listener: [mixed, mixed_80, outer]}
  smoke:
    conditions.level_db_sl: [30]
    exclude: [{listener: [synaptopathy_20, synaptopathy_40, synaptopathy_60, mixed, inner]}]
    stimulus.carrier.sl_re: 40             # spares the search for each ear's audiogram
