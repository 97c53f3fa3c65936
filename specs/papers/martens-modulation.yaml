# Martens, Briaire & Frijns (2026): modulation detection, in normal and electric hearing.
# MethodsX 16, 103807. Needs the extra `implant`. Results: docs/replications/martens.md.
name: martens-modulation
extends: martens-masker-probe.yaml

stimulus:
  kind: am
  carrier:
    {kind: tone, frequency_hz: 1500, duration_ms: 300, level_db_spl: 65, ramp_ms: 1.5, ramp_shape: gaussian}
  modulation_hz: 40
  depth_db: $depth_db
  phase_deg: -90

observers:                 # the window is a bin short of the sound's end, which leaves out the later response
  hamacher: &heard {window_ms: [0, 299.8]}
  softmax: *heard
  figure_4: *heard
  hamacher_easiest: *heard
  softmax_current: *heard

procedure:
  variable: depth_db
  reference: {probe_db: null, depth_db: off}
