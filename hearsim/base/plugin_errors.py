"""One message for an exception in a user's own component, in place of a traceback through ours."""

import traceback

from hearsim.base.component import Component
from hearsim.base.errors import HearsimError, RunFailed


class PluginFailed(RunFailed):
    """A plugin's code raised an exception. The message names its file, line and function."""


def plugin_failure(error: Exception) -> PluginFailed | None:
    """Return a PluginFailed if the exception passed through a plugin's module, or else None."""
    if isinstance(error, HearsimError):
        return error if isinstance(error, PluginFailed) else None
    homes = {
        kind.__module__ for family in Component.families.values() for kind in family.kinds.values()
    }
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        module, code = frame.f_globals.get("__name__", ""), frame.f_code
        if module in homes and not module.startswith("hearsim."):
            place = f"{code.co_filename}:{line}, in {code.co_qualname}"
            return PluginFailed(f"{type(error).__name__}: {error} (in the plugin {place})")
    return None
