# Haro et al. (2020): NSIM and STMI of a digit in noise, for 12 ears (Fig. 4).
# The ears are those of haro.yaml. Results: docs/replications/haro.md.
name: haro-similarity
extends: parts/haro-ears.yaml

conditions:
  noise_db_spl: [65]

stimulus:
  kind: mix
  parts:
    - kind: babble         # of one talker: for each token, 370 ms of somebody's "seven"
      name: digits/fsdd
      pattern: "7_{talker}_0.wav"
      talkers: 1
      level_db_spl: 70
      duration_ms: 370
      ramp_ms: 5
      onset_ms: 165
    - {kind: noise, low_hz: 20, high_hz: 20000, level_db_spl: $noise_db_spl, duration_ms: 700}

listeners: {healthy: null}

measures:
  nsim: {kind: nsim, clean: {noise_db_spl: off}, tokens: 20}
  stmi: {kind: stmi, clean: {noise_db_spl: off}, tokens: 20}

presets:
  laptop: {measures.nsim.tokens: 4, measures.stmi.tokens: 4}
  smoke:
    conditions.hearing: {sloping: S2}
    conditions.moc_gain_db: [20]
    periphery.channels: 32
    periphery.fibres_per_channel: {low: 2, medium: 2, high: 6}
    measures.nsim.tokens: 1
    measures.stmi: {kind: stmi, clean: {noise_db_spl: off}, highest_scale_per_octave: 2}
