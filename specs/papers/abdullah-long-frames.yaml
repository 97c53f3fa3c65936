# Abdullah, Demosthenous & Yasin, supplement: Experiment 1 with AIM frames of 20 and 200 ms.
# Needs the corpus NOIZEUS under $HEARSIM_DATA. Results: docs/replications/abdullah.md.
name: abdullah-long-frames
extends: abdullah-noise-type.yaml

conditions:
  frame_ms: [20, 200]      # the hop stays 10 ms; abdullah-noise-type has the same cells at 20 ms

listeners:
  mrcg: null
  aim: {periphery: {frame_ms: $frame_ms}}

analyses:
  anova: {within: [frame_ms, observer, class]}
  classifiers: null
  lengths:                 # short against long frames, for each classifier and sound
    kind: post_hoc
    source: accuracy
    outcome: p_correct
    within: [frame_ms, observer, class]
    by: [observer, class]
