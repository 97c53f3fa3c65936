"""The progress of each training, stored so that a later run can report it without retraining."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from hearsim.store.connection import Connection


def stored_progress(connection: Connection, keys: Iterable[str]) -> dict[str, Any]:
    found = connection.execute(
        "SELECT key, progress FROM (SELECT unnest(?::VARCHAR[]) AS key) "
        "JOIN main.trainings ON training = CAST(key AS UUID)",
        [list(keys)],
    ).fetchall()
    return {key: json.loads(progress) for key, progress in found}


def add_progress(connection: Connection, progress: Mapping[str, Any]) -> None:
    for key in progress.keys() - stored_progress(connection, progress).keys():
        text = json.dumps(progress[key])
        connection.execute("INSERT INTO main.trainings VALUES (?, ?)", [key, text])
