"""Loading and running a user's torch model as a hearing aid."""

import io
from typing import Any

from hearsim.base.errors import ParameterError
from hearsim.base.files import InputFile
from hearsim.base.units import FloatArray

KEYED_SEPARATELY = True  # Only torch aids have this in their keys, so others do not need torch's.


def output(network: Any, samples: FloatArray) -> Any:
    import torch

    with torch.inference_mode():
        return network(torch.from_numpy(samples).float()[None])


def loaded(network: Any, weights: InputFile | None, kind: str) -> Any:
    """The network with its weights, in evaluation mode."""
    if weights:
        state = _state(weights)
        try:
            network.load_state_dict(state)
        except (RuntimeError, TypeError) as error:
            cause = " ".join(str(error).split())
            raise ParameterError("weights", f"do not fit {kind}: {cause}") from None
    elif network.state_dict():
        raise ParameterError("weights", f"is required: the file with the state_dict of {kind}")
    return network.eval()


def _state(file: InputFile) -> Any:
    import torch
    from safetensors.torch import load

    data = file.read()
    try:
        if file.path.suffix.lower() == ".safetensors":
            return load(data)
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except Exception:  # each reader has errors of many kinds
        raise ParameterError(
            "weights",
            f"{file.path} holds no plain tensors; save `model.state_dict()`, not the model",
        ) from None
