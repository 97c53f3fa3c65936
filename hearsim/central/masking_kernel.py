"""The recursion of the forward-masking stage."""

from hearsim.base.jit import kernel
from hearsim.base.units import FloatArray


@kernel
def mask(activity: FloatArray, attack: float, release: float) -> None:
    """Raise each band's activity, in place, to a threshold that follows it slowly."""
    for band in range(activity.shape[0]):
        threshold = 0.0
        for step in range(activity.shape[1]):
            now = activity[band, step]
            if now >= threshold:
                threshold = attack * threshold + (1 - attack) * now
            else:
                threshold *= release
            activity[band, step] = max(now, threshold)
