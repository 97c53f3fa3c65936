"""For each kind, a list of (settings, another value for some of its parameters).

A parameter that needs company gets a pair of its own. Paths are the files of test_parameters.py.
"""

NEVER_HEARD = {
    ("cnn", "keep_epochs"): "only keeps weights for `test_epoch` to choose from",
    ("general", "bin_ms"): "must be that of its training",
    ("item", "path"): "set by the corpus",
    ("item", "channel"): "set by the corpus",
    ("classification", "reference"): "must be empty",
    ("cnn", "device"): "changes only rounding, and only with a GPU",
}

LEVEL, BRIEF = {"level_db_spl": 60}, {"duration_ms": 40}
TONE = {"kind": "tone", "frequency_hz": 1000, **BRIEF, **LEVEL}
NOISE = {"kind": "noise", **BRIEF, **LEVEL}
SHORT = TONE | {"duration_ms": 10}
BAND = {"low_hz": 900, "high_hz": 1100}
EVERY = {
    "stimulus": {"gain_db": 3, "onset_ms": 5, "pad_ms": [1, 2]},
    "observer": {"internal_noise": 1, "lapse_rate": 0.9},
}
"""Changes that are tried on the first settings of every kind."""


def source(settings, changes, *more):
    """A stimulus with a level and ramps."""
    ramps = {"ramp_ms": 2, "ramp_shape": "linear"}
    return [
        (settings | LEVEL | {"ramp_ms": 1}, changes | ramps | {"level_db_spl": 61}),
        (settings | {"level_db_sl": 20, "sl_re": "10.csv"}, {"level_db_sl": 21, "sl_re": "20.csv"}),
        *[(settings | own, other) for own, other in more],
    ]


PULSE = {"width_ms": 4, "polarity": "rarefaction"}
PEAKS = [({name: 80}, {name: 81}) for name in ("peak_db_spl", "peak_equivalent_db_spl")]
FULL_SCALE = ({"full_scale_db_spl": 80}, {"full_scale_db_spl": 81})
EXCERPT = {"start_ms": 5, "duration_ms": 30}
MODULATED = {"carrier": TONE, "modulation_hz": 50}
MODULATOR = {"carrier": NOISE, **BAND}
MODULATION = {**MODULATOR, "modulation_hz": 60, "phase_deg": 90}
STIMULI = {
    "tone": source(
        {"frequency_hz": 1000, **BRIEF},
        {"frequency_hz": 1100, "duration_ms": 50, "phase_deg": 90, "shift_percent": 1},
    ),
    "noise": source(
        BRIEF,
        {"duration_ms": 50, "spectrum": "pink", "spectrum_of": {"folder": "corpus"}, **BAND}
        | {"frozen": True},
        ({"spectrum_level_db": 20, **BAND}, {"spectrum_level_db": 21}),
        ({"centre_hz": 1000, "bandwidth_hz": 400, **LEVEL}, {"centre_hz": 900, "bandwidth_hz": 99}),
        (
            {"centre_hz": 1000, "notch_half_width": 0.1, "flank_hz": 400, **LEVEL},
            {"notch_half_width": 0.2, "flank_hz": 300},
        ),
        ({"notch_hz": [900, 1100], **LEVEL}, {"notch_hz": [800, 1100]}),
    ),
    "click": source({"width_ms": 5}, PULSE, *PEAKS),
    "click_train": source(
        {"click_rate_hz": 100, **BRIEF}, {"click_rate_hz": 50, "duration_ms": 50, **PULSE}, *PEAKS
    ),
    "harmonic_complex": source(
        {"f0_hz": 200, "highest_harmonic": 10, **BRIEF},
        {"f0_hz": 210, "duration_ms": 50, "lowest_harmonic": 2, "highest_harmonic": 9, **BAND}
        | {"phase": "cosine", "shift_percent": 1, "slope_db_per_octave": -6},
        ({"component_level_db_spl": 50}, {"component_level_db_spl": 51}),
        ({"phase": "random", **BAND, **LEVEL}, {"frozen": True, "skirt_db_per_octave": 48}),
    ),
    "file": source(
        {"path": "stereo.wav", "channel": "left"},
        {"path": "other.wav", "channel": "right", **EXCERPT},
        FULL_SCALE,
    ),
    "item": source({}, EXCERPT, FULL_SCALE),
    "babble": source(
        {"talkers": 1, "folder": "corpus", **BRIEF},
        {"talkers": 2, "folder": "corpus/b", "pattern": "a/*.wav", "duration_ms": 50}
        | {"frozen": True},
        ({"folder": None, "name": "corpus", **LEVEL}, {"name": "corpus/b"}),
        ({"folder": ".", "pattern": "*.wav", "channel": "left", **LEVEL}, {"channel": "right"}),
    ),
    "am": [(MODULATED | {"depth_db": -6}, MODULATION | {"depth_db": -3, "equal_rms": False})],
    "fm": [
        (MODULATED | {"deviation_hz": 10}, MODULATION | {"deviation_hz": 20, "carrier": SHORT}),
        (MODULATED | {"deviation_percent": 1}, {"deviation_percent": 2}),
    ],
    "gap": [({"carrier": TONE, "gap_ms": 4}, MODULATOR | {"gap_ms": 5, "at_ms": 9, "ramp_ms": 1})],
    "in_noise": [
        (
            {"signal": SHORT, "noise": NOISE, "snr_db": 5},
            {"signal": TONE, "noise": TONE, "snr_db": 6, "fixed": "signal", "delay_ms": 1},
        )
    ],
    "masker_probe": [
        (
            {"masker": NOISE, "probe": SHORT, "delay_ms": 5},
            {"masker": TONE, "probe": TONE, "delay_ms": 6, "delay_between": "onset_onset"}
            | {"duration_ms": 99},
        )
    ],
    "mix": [({"parts": [TONE]}, {"parts": [TONE, NOISE]})],
    "sequence": [({"parts": [TONE, NOISE]}, {"parts": [NOISE, TONE], "gap_ms": 1, "repeats": 2})],
    "reverb": [
        (
            {"carrier": TONE, "impulse_response": "stereo.wav", "channel": "left"},
            {"carrier": NOISE, "impulse_response": "other.wav", "channel": "right"}
            | {"normalise": "response", "tail_ms": 5},
        ),
        ({"carrier": TONE, "reverberation_time_ms": 20}, {"reverberation_time_ms": 30}),
    ],
    "rove": [
        (
            {"stimulus": TONE, "parameter": "gain_db", "plus_minus": 5},
            {"stimulus": NOISE, "parameter": "phase_deg", "plus_minus": 6, "column": "drawn"},
        ),
        ({"stimulus": TONE, "parameter": "frequency_hz", "factor": 2}, {"factor": 3}),
    ],
}

FEW = {"channels": 3, "low_hz": 500, "high_hz": 2000}
CHANNELS = {"channels": 4, "low_hz": 600, "high_hz": 2500}
LISTED = ({"cfs_hz": [500, 1000]}, {"cfs_hz": [500, 1100]})
FRAMES = {**CHANNELS, "channels": 30, "rate_hz": 8000, "frame_ms": 30, "normalise": True}


def nerve(changes):
    fibres = {"fibres": 40, "fibre_shares": {"low": 1}, "fibre_density": {500: 1, 2000: 5}}
    return [
        (FEW | {"fibres": 30}, CHANNELS | fibres | {"frozen": True} | changes),
        (LISTED[0] | {"fibres": 30}, LISTED[1]),
    ]


ZILANY = {"tuning": "glasberg_moore", "fractional_noise": False}
COUNTED = FEW | {"fibres_per_channel": {"high": 5}}, {"fibres_per_channel": {"high": 6}}
POOLED = FEW | {"fibres": 300}, {"sampling": "pooled"}
PERIPHERIES = {
    "bruce2018": [*nerve(ZILANY | {"mapping": "2023"}), COUNTED, POOLED],
    "zilany2014": [*nerve(ZILANY), COUNTED],
    "cochlea": nerve(
        {"model": "holmberg2007", "species": "cat", "power_law": "actual", "fractional_noise": True}
    ),
    "implant": [
        (
            FEW | {"fibres": 12},
            CHANNELS
            | {"fibres": 13, "frequencies": "place", "nerve": "no_dendrites", "frozen": True}
            | {"full_scale_db_spl": 94},
        )
    ],
    "gammatone": [
        (FEW, CHANNELS | {"bandwidth_erbs": 2, "compression": 0.5, "low_pass_hz": 100}),
        LISTED,
    ],
    "mrcg": [({}, FRAMES | {"long_frame_ms": 30, "deltas": False})],
    "aim": [({}, FRAMES | {"ear_filter": "middle", "columns": 40})],
    "waveform": [({}, {})],
}

LISTENER = [
    (
        {},
        {"audiogram": "N3", "ohc_health": 0.2, "ihc_health": 0.2, "fibre_loss": 0.5}
        | {"dead_regions_hz": [800, 1200], "moc_gain_db": 30},
    ),
    ({"audiogram": "N3"}, {"ohc_share": 0}),
    ({}, {"aid": {"kind": "linear", "gain_db": {500: -40, 4000: 0}}}),
]
"""Tried on every periphery that honours the setting."""

PRESCRIBED = {"limit_db_spl": 70, "fitted_to": 60, "high_hz": 5000}
AIDS = {
    "linear": [({"gain_db": 10}, {"gain_db": 11, "limit_db_spl": 70})],
    "nal_r": [({}, PRESCRIBED)],
    "compression": [
        (
            {},
            {"bands_hz": [500, 2000], "attack_ms": 9, "release_ms": 9, "gain_db": 5, "ratio": 3}
            | {"knee_db_spl": 60, "max_gain_db": 20, "settled": True, **PRESCRIBED},
        )
    ],
}

WINDOW = {"bin_ms": 0.3, "window_ms": [10, 30]}
LEARNING = {**WINDOW, "learn_at": 55, "pairs": 3}
CLASSIFIER = {**WINDOW, "input": "whole"}
NETWORK = {
    "network": {"kind": "layers", "layers": [{"kind": "conv", "filters": 4, "kernel": [1, 3]}] * 2}
}
CNN = {**NETWORK, "epochs": 2, "batch_size": 4, "weight_decay": 0.1, "window_ms": [0, 30]}
OVERFITTED = CNN | {"epochs": 20, "learning_rate": 0.1, "validation": 0.5}
OBSERVERS = {
    "simulated": [
        ({"threshold": 50}, {"threshold": 51, "spread": 2, "axis": "log", "direction": "falling"})
    ],
    "energy": [({}, WINDOW | {"exponent": 1})],
    "neurometric": [({}, WINDOW | {"smoothing_ms": 5, "counts_offset": True})],
    "template": [({"pairs": 2}, LEARNING | {"modulation_q": 2})],
    # Its counts depend on the bins only where the window ends inside one.
    "rate_place": [({"pairs": 2, "window_ms": [10.4, 30.4]}, LEARNING | {"standardised": True})],
    "all_information": [({"pairs": 2}, LEARNING | {"standardised": True})],
    "general": [
        ({"pairs": 8}, {"window_ms": [10, 30], "learn_at": 55, "pairs": 9, "weights": "own.npz"})
    ],
    "hamacher": [({"pairs": 2}, LEARNING | {"relative_noise": 5})],
    "softmax": [({"pairs": 2}, LEARNING | {"relative_noise": 5, "temperature": 0.1})],
    "svm": [({}, CLASSIFIER | {"kernel": "cubic", "box_constraint": 0.01, "kernel_scale": 9})],
    "bagged_trees": [({}, CLASSIFIER | {"trees": 5, "max_splits": 1, "values_per_split": 1})],
    "logistic": [({}, CLASSIFIER | {"penalty": 9})],
    "cnn": [
        (
            CNN,
            WINDOW
            | {"network": {"kind": "layers", "layers": []}, "jitter_ms": 5, "epochs": 3}
            | {"normalisation": "input", "batch_size": 5, "optimiser": "adam", "validation": 0.5}
            | {"learning_rate": 0.01, "weight_decay": 0.5, "decay_biases": False}
            | {"betas": [0.5, 0.9], "epsilon": 0.1, "fibre_types": "separate"}
            | {"precision": "bfloat16"},
        ),
        (CNN | {"weights": "1.safetensors"}, {"weights": "2.safetensors", "adapt": "last"}),
        (OVERFITTED, {"patience": 1}),
        (CNN | {"keep_epochs": [1]}, {"test_epoch": 1}),
    ],
}

CONSTANT = {"kind": "constant", "values": [45, 50], "trials": 10}
STAIRCASE = {"start": 60, "steps": [8, 4], "reversals": 6, "down": 3}
TASK = {"variable": "signal_db_spl", "reference": {"signal_db_spl": "off"}, "track": CONSTANT}
OTHER_TASK = {"variable": "noise_db_spl", "track": CONSTANT | {"trials": 11}}
DIRECTION = {"track": {"kind": "staircase", "max_trials": 9, **STAIRCASE}}, {"easier": "lower"}
CORPUS = {"folder": "corpus", "pattern": "{class}/{take}_{room}.wav"}
CLASSIFICATION = {"corpus": CORPUS, "split": {"by": "recording", "test": 6}}


def task(changes):
    changes = OTHER_TASK | {"reference": {"signal_db_spl": 30}} | changes
    return [(TASK, changes), (TASK | DIRECTION[0], DIRECTION[1])]


DETECTION = [
    *task({"catch_share": 0.2, "criterion": 0, "false_alarm_rate": 0.6}),
    # A small change of the criterion shows only among many trials.
    (TASK | {"track": CONSTANT | {"trials": 100}}, {"practice_trials": 10}),
]
PROCEDURES = {
    "nafc": task({"intervals": 3}),
    "odd_one_out": task({"intervals": 4}),
    "yes_no": DETECTION,
    "same_different": DETECTION,
    "classification": [
        (
            CLASSIFICATION,
            {"corpus": CORPUS | {"where": {"room": "x"}}, "label": "room", "decide": "frame"}
            | {"split": {"by": "take", "test": 1}, "shuffle_labels": True, "passes": 2},
        ),
        (CLASSIFICATION | TASK | {"reference": {}}, OTHER_TASK),
        (CLASSIFICATION | {"variable": "signal_db_spl"} | DIRECTION[0], DIRECTION[1]),
    ],
}

TRACKS = {
    "constant": [({"values": [50], "trials": 2}, {"values": [51], "trials": 3})],
    "staircase": [
        (
            STAIRCASE,
            {"down": 4, "up": 2, "start": 61, "steps": [8, 2], "change_at": 1, "up_weight": 2}
            | {"bounds": [55, None], "reversals": 4, "max_trials": 5, "repeats": 2},
        ),
        (STAIRCASE | {"steps": 1.1}, {"multiplicative": True}),
        (STAIRCASE | {"bounds": [58, None]}, {"max_held": 1}),
    ],
    "quest_plus": [
        (
            {"values": list(range(5, 80, 5)), "trials": 8},
            {"values": list(range(6, 80, 5)), "trials": 9, "axis": "log", "repeats": 2},
        )
    ],
}

EXAMPLES = {
    "stimulus": STIMULI,
    "periphery": PERIPHERIES,
    "central": {"forward_masking": [({}, {"attack_ms": 10, "release_ms": 10})]},
    "aid": AIDS,
    "observer": OBSERVERS,
    "procedure": PROCEDURES,
    "track": TRACKS,
}
