"""Trials on an existing Dask cluster."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

from snn_ww.data import Dataset
from snn_ww.job import versions
from snn_ww.sweep.trial import Trial
from snn_ww.sweep.worker import Outcome, attempt, failure

try:
    from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "a scheduler needs Dask: install snn-ww[dask]", name=error.name
    ) from error


class Supply(WorkerPlugin):
    """The data. The scheduler gives a plugin to each worker once, also to one that joins later."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.version = data, versions().get("snn-ww")


def run_on_cluster(
    trials: Sequence[Trial], data: Dataset, address: str
) -> Generator[tuple[Trial, Outcome]]:
    """Each trial with its outcome, as it finishes. Dask repeats those of a worker that is lost."""
    name = f"snn-ww-{uuid4().hex}"
    with _connect(address) as client:
        try:
            client.register_plugin(Supply(data), name)
        except ImportError as error:
            raise ValueError(f"expected snn-ww on every worker of {address}: {error}") from error
        try:
            futures = client.map(_attempt, trials, key="trial", pure=False, supply=name)
            waiting = dict(zip(futures, trials, strict=True))
            for future in as_completed(futures, loop=client.loop):
                yield waiting[future], _outcome(future, address)
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(name)


def _connect(address: str) -> Client:
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"cannot reach a Dask scheduler at {address}: {error}") from error


def _outcome(future: Any, address: str) -> Outcome:
    if future.cancelled():
        raise ConnectionError(f"lost the Dask scheduler at {address}")
    try:
        return future.result()
    except KilledWorker:
        return failure("its workers died, perhaps for lack of memory")


def _attempt(trial: Trial, supply: str) -> Outcome:
    plugin: Any = get_worker().plugins[supply]
    if (version := versions().get("snn-ww")) != plugin.version:
        return failure(f"expected snn-ww {plugin.version} on every worker, got {version}")
    return attempt(trial, plugin.data)
