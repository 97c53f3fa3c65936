"""For how long the ear is simulated in each interval of a trial."""

from hearsim.observers.observer import ListeningObserver
from hearsim.observers.trained import TrainedObserver
from hearsim.periphery.tail import Timing, aid_tail_ms
from hearsim.protocol.cell import Parts
from hearsim.stimuli.item import plays_item


def interval_timing(parts: Parts, rate_hz: float) -> Timing:
    """Every interval is followed by the tail of the ear and of any aid."""
    target, reference, periphery, listener, observer = parts
    assert periphery
    assert isinstance(observer, ListeningObserver)
    if isinstance(observer, TrainedObserver) and observer.framewise and plays_item(target):
        # Each frame carries the recording's label, which a frame of added silence cannot show.
        return Timing.of([target], 0.0)
    tail_ms = periphery.response_tail_ms(observer.bin_ms) + aid_tail_ms(listener, rate_hz)
    return Timing.of([target, reference], tail_ms)
