"""Pathways, alone and in groups. Sharing work must not bypass a plugin or change a number."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pytest

from hearsim import InputError, Listener, Pathway
from hearsim.base.seeds import Seed
from hearsim.central import CentralStage, ForwardMasking
from hearsim.central.pathway import PathwayGroup
from hearsim.engine.cache.cache import Cache
from hearsim.engine.cache.responses import ResponseCache
from hearsim.periphery import Axis, Bruce2018, Gammatone, Mrcg, Waveform
from hearsim.periphery.tail import Timing
from hearsim.protocol.protocol import load
from hearsim.stimuli import Noise
from tests.examples import small

SEED = Seed("pathway")
SOUND = Noise(duration_ms=30, level_db_spl=60).render()
TIMING = Timing.of_sound(SOUND.duration_ms)
NERVE = {"channels": 4, "fibres": 120}


def together(pathways, store=None):
    return PathwayGroup(pathways, SOUND.rate_hz).respond(SOUND, TIMING, SEED, store)


def stage(process):
    """A stage that applies `process` to the response and the seed."""

    class Own(CentralStage):
        kind: Literal["own"] = "own"

        def process(self, response, seed):
            return process(response, seed)

    return Own()


def noisy(response, seed):
    noise = seed.generator().normal(size=response.counts.shape)
    return response.changed(counts=response.counts + noise, quantity="signed activity")


def test_a_pathway_is_the_aid_and_then_the_ear_with_the_tail_of_the_response():
    ear, aided = Gammatone(channels=3), Listener(aid={"kind": "linear", "gain_db": 20})
    response = Pathway(ear, aided).respond(SOUND)
    louder = Noise(duration_ms=30, level_db_spl=80, pad_ms=(0, response.tail_ms)).render()
    np.testing.assert_allclose(response.counts, ear.neurogram(louder).counts, rtol=1e-3, atol=1e-9)
    assert response.counts[..., 30:].sum() > 0


@pytest.mark.parametrize(
    ("ear", "quantity", "layers"),
    [
        (Bruce2018(**NERVE), "spikes", ("low", "medium", "high")),
        (Gammatone(channels=3), "activity", ("all",)),
        (Mrcg(channels=4), "features", ("all",)),
        (Waveform(), "sound pressure", ("all",)),
    ],
    ids=lambda each: getattr(each, "kind", ""),
)
def test_a_response_says_what_it_is_and_is_described_in_advance(ear, quantity, layers):
    pathway = Pathway(ear, bin_ms=2)
    response, blank = pathway.respond(SOUND), pathway.describe(30, SOUND.rate_hz)
    assert response.quantity == blank.quantity == quantity
    assert [axis.name for axis in response.axes] == ["fibre_type", "cf_hz", "time_ms"]
    assert tuple(len(axis.labels) for axis in response.axes) == response.counts.shape
    assert tuple(response.layers.labels) == layers
    assert blank.counts.shape[:2] == response.counts.shape[:2]
    assert blank.whole_bins == response.whole_bins
    np.testing.assert_allclose(blank.cfs_hz, response.cfs_hz)


def test_each_pathway_of_a_group_gets_the_response_that_it_would_get_alone(tmp_path):
    ear, jitter = Bruce2018(**NERVE), stage(noisy)
    pathways = [
        Pathway(ear, listener, central, 0, bin_ms, step)
        for listener in (
            Listener(),
            Listener(fibre_loss=0.5),
            Listener(aid={"kind": "linear", "gain_db": 6}),
        )
        for central in ((), (ForwardMasking(),), (ForwardMasking(), jitter), (jitter,))
        for bin_ms, step in ((0.5, 1), (1, 2), (0.7, 3))
    ]
    fresh, cached = (together(pathways, ResponseCache(Cache.at(tmp_path))) for _ in range(2))
    for pathway, *shared in zip(pathways, fresh, cached, strict=True):
        alone = pathway.respond(SOUND, SEED)
        for response in shared:
            np.testing.assert_array_equal(response.counts, alone.counts, strict=True)
            assert response.counts.strides == alone.counts.strides
            assert (response.quantity, response.layers) == (alone.quantity, alone.layers)


def test_a_stage_that_pathways_share_runs_once():
    calls = []
    counted = stage(lambda response, seed: calls.append(1) or response)
    ear = Gammatone(channels=3)
    together([Pathway(ear, central=[counted]), Pathway(ear, central=[counted, ForwardMasking()])])
    assert len(calls) == 1


def test_a_stage_gets_every_channel_before_they_are_thinned():
    mean = stage(lambda r, _: r.changed(counts=np.zeros_like(r.counts) + r.counts.sum(1)[:, None]))
    ear = Bruce2018(**NERVE)
    thinned = Pathway(ear, central=[mean], channel_step=2).respond(SOUND)
    np.testing.assert_array_equal(thinned.counts[:, 1], Pathway(ear).respond(SOUND).counts.sum(1))


def test_a_stage_can_give_the_layers_another_meaning():
    def two_layers(response, seed):
        counts = np.concatenate([response.counts, -response.counts])
        return response.changed(counts=counts, layers=Axis("polarity", ("on", "off")))

    pathway = Pathway(Gammatone(channels=3), central=[stage(two_layers)])
    assert pathway.describe(30, SOUND.rate_hz).layers == pathway.respond(SOUND).axes[0]
    assert pathway.respond(SOUND).axes[0] == ("polarity", ("on", "off"))


@pytest.mark.parametrize(
    ("process", "message"),
    [
        (lambda r, _: r.counts, "returned a ndarray"),
        (lambda r, _: r.changed(counts=r.counts.sum(axis=1)), "2 axes"),
        (lambda r, _: r.changed(counts=r.counts[:, 1:]), "give `cfs_hz`"),
        (lambda r, _: r.changed(counts=r.counts[..., ::2]), "set `bin_ms`"),
        (lambda r, _: r.changed(counts=np.tile(r.counts, (2, 1, 1))), "name them"),
    ],
)
def test_a_stage_whose_output_contradicts_its_labels_is_refused(process, message):
    with pytest.raises(InputError, match=message):
        together([Pathway(Gammatone(channels=3), central=[stage(process)])])


def test_a_stage_refuses_a_quantity_that_it_cannot_process():
    with pytest.raises(InputError, match="needs spikes or firing rates, but would get sound pre"):
        Pathway(Waveform(), central=[ForwardMasking()]).respond(SOUND)


def test_a_subclass_of_a_nerve_gives_its_own_response_in_every_bin_and_memory_order(tmp_path):
    class Rooted(Bruce2018):
        kind: Literal["rooted"] = "rooted"

        def respond(self, *given):
            responses = super().respond(*given)
            return [replace(r, counts=np.asfortranarray(np.sqrt(r.counts))) for r in responses]

        def cost(self, *given):
            return super().cost(*given)._replace(cpu_s=100)

    pathways = [Pathway(Rooted(**NERVE), bin_ms=bin_ms) for bin_ms in (1, 10)]
    fresh, cached = (together(pathways, ResponseCache(Cache.at(tmp_path))) for _ in range(2))
    for pathway, response, again in zip(pathways, fresh, cached, strict=True):
        plain = replace(pathway, periphery=Bruce2018(**NERVE)).respond(SOUND, SEED)
        np.testing.assert_array_equal(response.counts, np.sqrt(plain.counts))
        assert response.counts.strides == again.counts.strides
    assert PathwayGroup(pathways, SOUND.rate_hz).cost(TIMING).cpu_s == 200


def test_a_slow_stage_lengthens_the_tail():
    class Delay(CentralStage):
        kind: Literal["delay"] = "delay"

        def response_tail_ms(self):
            return 100.0

        def process(self, response, seed):
            return response.changed(counts=np.roll(response.counts, 100, axis=-1))

    ear = Gammatone(channels=3)
    plain, late = (Pathway(ear, central=each).respond(SOUND) for each in ([], [Delay()]))
    np.testing.assert_array_equal(late.counts[..., 100 : late.driven_bins], plain.counts)


def test_a_stage_from_a_notebook_works_in_a_pathway_and_is_refused_in_a_protocol():
    def defined(gain):
        class Gain(CentralStage):
            __module__ = "__main__"
            kind: Literal["gain"] = "gain"
            draws_noise = False

            def process(self, response, seed):
                return response.changed(counts=gain * response.counts)

        return Pathway(Gammatone(channels=3), central=[Gain()])

    once, twice = together([defined(1), defined(2)])
    np.testing.assert_array_equal(twice.counts, 2 * once.counts)
    with pytest.raises(InputError, match=r"central\.0\.kind: .* script or notebook"):
        load(small(central=[{"kind": "gain"}]))


@pytest.mark.parametrize(
    ("central", "message"),
    [
        (ForwardMasking(), "central: needs a list of stages"),
        ([ForwardMasking], r"is a class; write ForwardMasking\(\)"),
        (["forward_masking"], "expected a CentralStage, not a str"),
    ],
)
def test_misgiven_stages_are_refused(central, message):
    with pytest.raises(InputError, match=message):
        Pathway(Waveform(), central=central)


def test_misgiven_tail_method_is_refused():
    with pytest.raises(InputError, match=r"Slow must define `response_tail_ms\(self\)`"):

        class Slow(CentralStage):
            def response_tail_ms(self, bin_ms):
                return 100.0


def test_misgiven_kind_points_to_plugins():
    with pytest.raises(InputError, match=r"unknown central 'mine'.*--plugin"):
        load(small(central=[{"kind": "mine"}]))
