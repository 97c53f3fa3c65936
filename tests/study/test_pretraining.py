"""`hearsim pretrain`."""

import numpy as np
import pytest

from hearsim.base.errors import InputError
from hearsim.cli import main
from hearsim.observers import General
from hearsim.observers.general import weights as general_weights
from hearsim.study import pretraining

general_training = pytest.importorskip("hearsim.observers.general.training")


def test_training_that_was_stopped_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    def trained(name, cache):
        options = ["--tasks", "2", "--steps", "3", "--workers", "1", "--cache", tmp_path / cache]
        return main(["pretrain", *map(str, [tmp_path / name, *options])])

    def interrupted_once(state, *rest):
        taken.append(int(state["step"]))
        if taken == [0, 1]:
            raise KeyboardInterrupt
        return stepped(state, *rest)

    assert trained("whole.npz", "first") == 0
    stepped, taken = general_training.stepped, []
    monkeypatch.setattr(general_training, "stepped", interrupted_once)
    monkeypatch.setattr(pretraining, "_SAVE_EVERY_S", 0)
    assert [trained("resumed.npz", "second") for _ in range(2)] == [1, 0]
    assert taken == [0, 1, 1, 2]
    assert (tmp_path / "whole.npz").read_bytes() == (tmp_path / "resumed.npz").read_bytes()
    assert General(weights=tmp_path / "whole.npz").content_key != General().content_key


def test_the_defaults_are_those_of_the_weights_that_ship():
    recipe = {"seed": 1, "tasks": pretraining.TASKS, "steps": pretraining.STEPS}
    with np.load(general_weights.bundled().path) as arrays:
        assert str(arrays["recipe"]) == str(recipe)


def test_a_place_that_cannot_take_the_weights_is_refused_first(tmp_path):
    with pytest.raises(InputError, match="folder that exists"):
        pretraining.pretrain(tmp_path / "absent" / "weights.npz")


def test_another_file_is_not_overwritten(tmp_path):
    (protocol := tmp_path / "gaps.yaml").write_text("name: gaps\n")
    with pytest.raises(InputError, match="would be lost"):
        pretraining.pretrain(protocol, tasks=2, steps=1, workers=1)
    assert protocol.read_text() == "name: gaps\n"
    (earlier := tmp_path / "earlier.npz").write_bytes(general_weights.bundled().read())
    general_weights.check_place(earlier)


@pytest.mark.parametrize("size", [{"tasks": 0}, {"steps": 0}, {"steps": -1}])
def test_a_training_of_no_size_is_refused(tmp_path, size):
    with pytest.raises(InputError, match="must be at least"):
        pretraining.pretrain(tmp_path / "weights.npz", **size)
