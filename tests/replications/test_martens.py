"""Martens's protocols, and the command that turns them into pictures and tables."""

import numpy as np
import pandas as pd
import pytest

from hearsim.periphery import Bruce2018, Implant
from hearsim.protocol.protocol import load
from replications.common import PAPERS
from replications.martens.curves import shape
from replications.martens.tasks import TASKS
from tests.replications.command import output_with_the_pictures_of_the_docs

pytest.importorskip("phast")
each_protocol = pytest.mark.parametrize(
    "path", [PAPERS / f"{t.protocol}.yaml" for t in TASKS], ids=lambda path: path.stem
)


@each_protocol
def test_the_laptop_preset_keeps_every_observer_and_both_ears(path):
    cells = load(path, "laptop").cells
    assert len({(cell.listener, cell.observer) for cell in cells}) == 2 * 5


@each_protocol
def test_all_detectors_share_one_response_to_each_sound(run, monkeypatch, path):
    ears = []
    for model in (Bruce2018, Implant):

        def counted(self, *rest, respond=model.simulate):
            ears.append(self.kind)
            return respond(self, *rest)

        monkeypatch.setattr(model, "simulate", counted)
    trials = run(path, preset="smoke").trials
    assert sorted(ears) == 3 * ["bruce2018"] + 3 * ["implant"]  # the reference and two levels
    assert trials.query("observer == 'hamacher'").groupby("listener").tail(2).correct.all()


def test_a_curves_shape_is_read_between_chance_and_its_own_top():
    db = np.arange(-60, 1, 3.0)
    ramp = pd.DataFrame({"db": db, "p": np.interp(db, [-48, -12], [1 / 3, 0.8])})
    assert shape(ramp) == pytest.approx((0.8, -30, 18))
    assert np.isnan(shape(ramp.assign(p=np.maximum(ramp.p, 0.7)))[1:]).all()


def test_the_command_draws_the_pictures_of_the_docs(tmp_path):
    printed = output_with_the_pictures_of_the_docs("martens", tmp_path)
    assert "| Modulation | electric, redrawn |" in printed
