import numpy as np
import pytest
from skimage.metrics import structural_similarity

from hearsim import Listener, Sound
from hearsim.analysis import Nsim, Stmi, nsim, stmi
from hearsim.analysis.measure.cortex import RATES_HZ, SCALES_PER_OCTAVE, cortex
from hearsim.analysis.measure.measure import Ear
from hearsim.analysis.stmi_index import base_sound
from hearsim.base.errors import InputError, ParameterError
from hearsim.periphery import Bruce2018, Gammatone, Neurogram, Waveform
from hearsim.stimuli import Stimulus, as_aid

PICTURE, OTHER = np.random.default_rng(1).random((2, 30, 40))
NSL_CFS_HZ = 440 * 2 ** ((np.arange(128) - 31) / 24)
EAR = Gammatone(channels=65, low_hz=250, high_hz=4000)
MEASURES = [Nsim(), Nsim(detail="fine_structure"), Stmi()]


def syllables(noise_pa=0.0, samples=40_000):
    """A gliding harmonic complex that comes and goes five times a second."""
    t = np.arange(samples) / 100_000
    voice = sum(np.sin(2 * np.pi * k * (300 * t + 150 * t**2)) for k in range(1, 9))
    noise = np.random.default_rng(1).normal(0, noise_pa, samples)
    return Sound(0.02 * voice * np.sin(5 * np.pi * t) ** 4 + noise, 100_000)


def ripple(cfs_hz, rate_hz, scale, frames=128):
    cycles = scale * np.log2(cfs_hz)[:, None] + rate_hz * 0.008 * np.arange(frames)
    return np.cos(2 * np.pi * cycles)


def unbased(reference, test, cfs_hz=NSL_CFS_HZ, **options):
    bases = np.zeros((2, *reference.shape))
    return stmi(reference, test, *bases, **{"cfs_hz": cfs_hz, "frame_ms": 8} | options)


@pytest.mark.parametrize("test", [PICTURE + 0.4, 1.2 - PICTURE])
def test_nsim_is_ssim_where_contrast_is_equal(test):
    expected = structural_similarity(
        PICTURE,
        test,
        win_size=3,
        data_range=PICTURE.max(),
        use_sample_covariance=False,
        K2=0.05 * np.sqrt(2),  # C3 is half of C2.
    )
    assert nsim(PICTURE, test, "wirtzfeld") == pytest.approx(expected, abs=1e-9)


def test_nsim_is_visqols():
    # From visqol-python 3.8.0, which repeats the edges, and whose corner weights are 0.4 % lower.
    padded = (np.pad(picture, 1, "edge") for picture in (PICTURE, 0.5 * PICTURE + 0.3 * OTHER))
    assert nsim(*padded, intensity_range=1) == pytest.approx(0.7953236, abs=5e-5)


def test_nsim_of_a_weaker_copy_is_its_luminance_in_any_unit():
    assert nsim(PICTURE, PICTURE) == pytest.approx(1)
    for unit in (1e-20, 1, 1e6):
        reference = unit * (1 + PICTURE)
        assert nsim(reference, reference / 2) == pytest.approx(2 * 0.5 / (1 + 0.5**2), abs=1e-4)


@pytest.mark.parametrize(("frames", "expected"), [(60, 0.6673209), (100, 0.6599607)])
def test_stmi_is_that_of_the_nsl_toolboxs_filters(frames, expected):
    # From a public Python port of the toolbox's aud2cor.
    picture, other, *bases = np.random.default_rng(1).random((4, 128, frames))
    pictures = 4 * picture, 2 * picture + 2 * other, bases[0] + 1.5, bases[1] + 1.5
    assert stmi(*pictures, cfs_hz=NSL_CFS_HZ, frame_ms=8) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("per_octave", "direction"), [(24, 0), (17, 1)])
def test_filters_answer_a_ripple_as_their_formulas_say(per_octave, direction):
    cfs_hz = 100 * 2 ** (np.arange(128) / per_octave)
    picture = ripple(cfs_hz, -8 if direction else 8, 2, frames=256)
    outputs = cortex(picture, 8, per_octave, SCALES_PER_OCTAVE)
    found = np.array([output[170, 64] for output in outputs]).reshape(9, 2, 11)

    def rate_gain(ratio):  # the Fourier transform of t^2 exp(-3.5 t) sin(2 pi t)
        return abs((3.5 + 2j * np.pi * (ratio - 1)) ** -3 - (3.5 + 2j * np.pi * (ratio + 1)) ** -3)

    by_rate = rate_gain(8 / RATES_HZ) / rate_gain(np.linspace(0.5, 1.5, 1001)).max()
    by_scale = (2 / SCALES_PER_OCTAVE) ** 2 * np.exp(1 - (2 / SCALES_PER_OCTAVE) ** 2)
    expected = np.outer(by_rate, by_scale) / 2
    assert found[1:-1, direction, 1:-1] == pytest.approx(expected[1:-1, 1:-1], abs=0.005)
    assert found[1:-1, 1 - direction, 1:-1].max() < 0.005


@pytest.mark.parametrize(("depth", "expected"), [(0, 0), (0.3, 1 - 0.7**2), (1, 1), (2, 1)])
def test_stmi_of_a_shallower_ripple(depth, expected):
    picture = ripple(NSL_CFS_HZ, 4, 1, frames=32)
    assert unbased(picture, depth * picture) == pytest.approx(expected, abs=1e-6)


def test_stmi_reads_the_spacing_of_the_channels():
    def score(cfs_hz):
        return unbased(ripple(cfs_hz, 8, 1, 32), ripple(cfs_hz, 8, 2, 32), cfs_hz)

    even = score(np.geomspace(250, 8000, 128))
    assert even < 0.7
    assert score(np.geomspace(250, 8000, 100)) == pytest.approx(even, abs=0.01)
    assert score(np.geomspace(250 + 229, 8000 + 229, 128) - 229) == pytest.approx(even, abs=0.01)


@pytest.mark.parametrize("samples", [4000, 4001])
def test_a_base_has_the_spectrum_but_not_the_envelope(samples):
    sound = Sound(
        np.random.default_rng(1).normal(0, 0.1, samples) * (np.arange(samples) < 500), 8e3
    )
    base = base_sound(sound).pascals
    assert np.abs(np.fft.rfft(base)) == pytest.approx(np.abs(np.fft.rfft(sound.pascals)))
    assert base[:500].std() == pytest.approx(base[500:].std(), rel=0.2)


@pytest.mark.parametrize("measure", MEASURES)
def test_frames_are_half_overlapping_windows_over_all_fibres(measure):
    bin_ms, window = measure.framing
    counts = np.random.default_rng(1).poisson(2, (3, 1, 640))
    frames = measure.framing.frames(Neurogram(counts, np.ones(1), bin_ms, 639.5 * bin_ms))
    expected = np.correlate(counts.sum(axis=(0, 1))[:639], window)[:: len(window) // 2]
    assert frames[0] == pytest.approx(expected)


@pytest.mark.parametrize("measure", MEASURES)
def test_scores_fall_from_one_with_noise_and_with_hearing_loss(measure):
    clean, normal = syllables(), Ear(EAR, Listener())
    assert measure.score(normal, clean, clean) == pytest.approx(1)
    noisy = [measure.score(normal, syllables(noise_pa), clean) for noise_pa in (0.01, 0.2)]
    impaired = [measure.score(Ear(EAR, Listener(audiogram=a)), clean, clean) for a in ("N1", "N3")]
    assert 1 > noisy[0] > noisy[1] > 0
    assert 1 > impaired[0] > impaired[1] > 0


@pytest.mark.parametrize("measure", [Nsim(), Stmi(highest_scale_per_octave=2)])
def test_the_normal_nerve_has_noise_of_its_own(measure):
    nerve, sound = Bruce2018(channels=13, low_hz=250, high_hz=2000, fibres=1300), syllables()
    normal, again, other = (
        measure.score(Ear(nerve, Listener()), sound, sound, s) for s in (1, 1, 2)
    )
    assert 1 > normal == again != other
    assert measure.score(Ear(nerve, Listener(fibre_loss=0.7)), sound, sound) < normal - 0.2


@pytest.mark.parametrize(
    ("measure", "periphery", "duration_ms", "message"),
    [
        (Nsim(), Waveform(), 500, "needs bins of 0.1 ms, but the periphery waveform gives"),
        (Nsim(detail="fine_structure"), Waveform(), 500, "channels that rise in frequency"),
        (Nsim(), Gammatone(channels=2), 500, "3 channels or more, not 2"),
        (Nsim(), EAR, 25, "25.6 ms or more"),
        (Stmi(), EAR, 100, "128 ms or more"),
        (Stmi(), Gammatone(channels=32), 500, "give the ear 119 channels, or lower this to 2$"),
        (Stmi(), Gammatone(cfs_hz=[500, 600, 4000]), 500, "none between 600 and 4000 Hz"),
        (Stmi(), Gammatone(channels=1), 500, "over an octave or more"),
    ],
)
def test_an_unfit_ear_or_sound_is_refused(measure, periphery, duration_ms, message):
    with pytest.raises(ParameterError, match=message):
        measure.check(periphery, duration_ms)


@pytest.mark.parametrize("measure", MEASURES)
def test_the_shortest_sound_works_and_silence_or_another_length_is_refused(measure):
    ear, samples = Ear(EAR, Listener()), round(100 * measure.shortest_ms)
    sound, silence = syllables(0.1, samples), Sound(np.zeros(samples), 100_000)
    assert measure.score(ear, sound, sound) == pytest.approx(1)
    with pytest.raises(InputError, match="nothing to compare with"):
        measure.score(ear, sound, silence)
    with pytest.raises(InputError, match="the clean one lasts 400 ms"):
        measure.score(ear, sound, syllables())


def test_bad_arrays_are_refused():
    with pytest.raises(InputError, match=r"test has the shape \(30, 39\), but reference \(30, 40"):
        nsim(PICTURE, OTHER[:, 1:])
    with pytest.raises(InputError, match="test holds a number that is not finite"):
        nsim(PICTURE, OTHER * np.nan)
    with pytest.raises(ParameterError, match="cfs_hz: expected 30 rising"):
        unbased(PICTURE, OTHER)
    with pytest.raises(ParameterError, match="frame_ms"):
        unbased(PICTURE, OTHER, NSL_CFS_HZ[:30], frame_ms=20)


def test_a_protocol_stores_both_for_each_listener_and_condition(run):
    tone = {"kind": "tone", "frequency_hz": 1000, "duration_ms": 250, "level_db_spl": 65}
    clean = {"kind": "am", "carrier": tone, "modulation_hz": 8, "depth_db": 0}
    noise = {"kind": "noise", "duration_ms": 250, "level_db_spl": "$noise_db_spl"}
    results = run(
        {
            "name": "similarity",
            "conditions": {"noise_db_spl": ["off", 65]},
            "stimulus": {"kind": "mix", "parts": [clean, noise]},
            "periphery": EAR.settings(),
            "listeners": {"normal": {}, "impaired": {"audiogram": "N3"}},
            "measures": {
                kind: {"kind": kind, "clean": {"noise_db_spl": "off"}, "tokens": 2}
                for kind in ("nsim", "stmi")
            },
        }
    )
    sound = Stimulus.model_validate(clean).render()
    for measure in (Nsim(), Stmi()):
        view = results.view(measure.kind)
        scores = view.assign(noisy=view.noise_db_spl == 65).groupby(["listener", "noisy"]).score
        assert scores.count().tolist() == [2] * 4
        assert scores.mean()["normal", False] == pytest.approx(1)
        assert scores.max()["normal", True] < 0.9
        assert scores.nunique()["normal", True] == 2
        direct = measure.score(Ear(EAR, Listener(audiogram="N3")), sound, sound)
        # STMI's base has other random phases here.
        slack = 1e-9 if measure.kind == "nsim" else 0.1
        assert scores.mean()["impaired", False] == pytest.approx(direct, abs=slack)


TONE = {"kind": "tone", "frequency_hz": 1000, "duration_ms": 150, "level_db_spl": 65}


def test_listeners_share_the_normal_ears_response(run, monkeypatch):
    heard, respond = [], Gammatone.respond

    def counted(self, sound, listeners, *rest):
        heard.extend(listeners * (sound.duration_ms >= 150))
        return respond(self, sound, listeners, *rest)

    monkeypatch.setattr(Gammatone, "respond", counted)
    run(
        {
            "name": "shared",
            "stimulus": TONE,
            "periphery": EAR.settings(),
            "listeners": {name: {"audiogram": name} for name in ("N1", "N2", "N3")},
            "measures": {"nsim": {"kind": "nsim", "tokens": 2}},
        }
    )
    assert (heard.count(Listener()), len(heard)) == (2, 8)


def test_the_hearing_loss_view_keeps_the_request_and_the_conditions(run):
    results = run(
        {
            "name": "asked",
            "conditions": {"frequency_hz": [3000, 4000]},
            "stimulus": TONE,
            "periphery": {"kind": "gammatone", "channels": 40, "high_hz": "$frequency_hz"},
            "listeners": {"keen": {"audiogram": {500: -10, 2000: 30}}},
            "measures": {"nsim": {"kind": "nsim"}},
        }
    )
    columns = ["condition_frequency_hz", "frequency_hz", "requested_db_hl", "reached_db_hl"]
    assert sorted(results.view("hearing_loss")[columns].to_numpy().tolist()) == [
        [top_hz, *row] for top_hz in (3000, 4000) for row in ([500, -10, -10], [2000, 30, 30])
    ]


@pytest.mark.parametrize("measure", MEASURES)
def test_silence_around_a_sound_does_not_change_its_score(measure):
    bare, impaired = syllables(), Ear(EAR, Listener(audiogram="N3"))
    padded = Sound(np.pad(bare.pascals, (12_800, 40_000)), bare.rate_hz)
    expected = measure.score(impaired, bare, bare)
    assert measure.score(impaired, padded, padded) == pytest.approx(expected, abs=0.002)


def test_the_ear_s_tail_does_not_raise_a_deaf_ear_s_score():
    noise = Sound(np.random.default_rng(1).normal(0, 0.1, 5000), 100_000)
    assert Nsim().score(Ear(EAR, Listener()), Sound(0 * noise.pascals, 100_000), noise) < 0.05


@pytest.mark.parametrize("measure", MEASURES)
def test_an_aid_s_delay_does_not_lower_a_score(measure):
    @as_aid(delay_ms=0)
    def delaying(samples, rate_hz):
        return np.pad(samples, (int(0.02 * rate_hz), 0))[: len(samples)]

    ear = Ear(EAR, Listener(aid={"kind": "delaying"}))
    assert measure.score(ear, syllables(), syllables()) == pytest.approx(1, abs=1e-3)
