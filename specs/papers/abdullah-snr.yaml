# Abdullah, Demosthenous & Yasin, Experiment 2: name the SNR of a sentence in babble, frame by frame.
# Needs the corpus NOIZEUS under $HEARSIM_DATA. Results: docs/replications/abdullah.md.
name: abdullah-snr
extends: abdullah-noise-type.yaml

procedure:                 # one calibration serves all files, since level is a cue
  corpus:
    pattern: ["babble_{snr}/sp{sentence}_*.wav", "{snr}/sp{sentence}.wav"]   # the second is `clean`
  label: snr

analyses:
  classifiers:             # SVM against trees, for each feature
    within: [listener, observer]
    pool: [class]
    by: [listener]

presets:
  smoke:
    procedure.corpus.where: {sentence: [22, 23, 24, 25], snr: [0dB, 10dB, clean]}
