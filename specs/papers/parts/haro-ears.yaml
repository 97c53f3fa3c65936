# The ears of Haro et al. (2020): a healthy one, and 12 cochlear states.
seed: 1

conditions:                # the 12 cochlear states of Table 1
  hearing: {normal: null, flat: N2, sloping: S2}   # standard audiograms; the paper's are unpublished
  nerve:
    intact: 0
    damaged: {low: 1, medium: 1, high: 0.1333}   # leaves 0, 0 and 52 of 20, 20 and 60
  moc_gain_db: [20, 0]

periphery:
  kind: zilany2014
  channels: 128
  low_hz: 125              # the paper says 100, which is below the model's range
  high_hz: 8000
  fibres_per_channel: {low: 20, medium: 20, high: 60}

listeners:
  healthy: {moc_gain_db: 20}
  states: {audiogram: $hearing, fibre_loss: $nerve, moc_gain_db: $moc_gain_db}
