"""Running what remains of a sweep, and its results as rows."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snn_ww.data import Dataset
from snn_ww.support.files import PathLike
from snn_ww.support.parallel import thread_count
from snn_ww.sweep.inputs import fingerprint, sweep_data
from snn_ww.sweep.local import run_locally
from snn_ww.sweep.plan import Sweep
from snn_ww.sweep.store import Store
from snn_ww.sweep.trial import Trial
from snn_ww.sweep.worker import Outcome, failure

Row = dict[str, Any]


@dataclass(frozen=True)
class Progress:
    """A sweep, its data, and the outcomes of its trials so far."""

    sweep: Sweep
    data: Dataset
    store: Store
    trials: dict[str, Trial]

    def remaining(self) -> list[Trial]:
        """The trials without a result: those that failed get another chance."""
        done = {key for key, outcome in self.store.read().items() if "measures" in outcome}
        return [trial for key, trial in self.trials.items() if key not in done]

    def run(
        self, workers: int | None = None, scheduler: str | None = None
    ) -> Generator[tuple[Trial, Outcome]]:
        """Run the remaining trials, and yield each once its outcome is on disk.

        They run on `workers` processes, by default one for each core, or on the Dask cluster at
        the address `scheduler`.
        """
        possible = []
        for trial in self.remaining():
            if error := _objection(trial, self.data):
                yield self._keep(trial, failure(error))
            else:
                possible.append(trial)
        if not possible:
            return
        if scheduler is None:
            finished = run_locally(possible, self.data, thread_count(workers))
        else:
            finished = _cluster_runner()(possible, self.data, scheduler)
        with closing(finished):
            for trial, outcome in finished:
                yield self._keep(trial, outcome)

    def rows(self) -> list[Row]:
        """A row for each trial and number of labels, in the order of the file."""
        rows, outcomes = [], self.store.read()
        for search, trials in self.sweep.searches.items():
            for number, trial in enumerate(trials):
                outcome = dict(outcomes.get(trial.key, {}))
                status = "failed" if "error" in outcome else "ok" if outcome else "waiting"
                head = {"search": search, "trial": number, "status": status} | trial.settings
                rows += [head | each | outcome for each in outcome.pop("measures", [{}])]
        return rows

    def _keep(self, trial: Trial, outcome: Outcome) -> tuple[Trial, Outcome]:
        self.store.add(trial.key, outcome)
        return trial, outcome


def open_sweep(sweep: Sweep, path: PathLike, overwrite: bool = False) -> Progress:
    """Load and check the data, and take up the outcomes that the SQLite file `path` holds.

    A sweep may have grown since. Results that are no longer part of it, or that came from other
    data or another version, are an error; `overwrite` discards them instead.
    """
    data, path = sweep_data(sweep), Path(path)
    for name, trials in sweep.searches.items():
        if all(_objection(trial, data) for trial in trials):
            raise ValueError(f"search {name!r}: {_objection(trials[0], data)}")
    store = Store(path, fingerprint(data))
    wanted = {trial.key: trial for trials in sweep.searches.values() for trial in trials}
    if overwrite:
        store.keep_only(wanted)
    outcomes = store.read()
    strangers = sum("measures" in outcomes[key] for key in outcomes.keys() - wanted)
    if strangers or store.holds_other_data():
        found = (
            f"{strangers:,} with other settings"
            if strangers
            else "some of other data or another version"
        )
        raise FileExistsError(
            f"expected trials of this sweep in {path}, got {found}: "
            "choose another folder, or ask to overwrite"
        )
    return Progress(sweep, data, store, wanted)


def _objection(trial: Trial, data: Dataset) -> Exception | None:
    try:
        trial.check(data)
    except (ValueError, TypeError) as error:
        return error
    return None


def _cluster_runner() -> Any:
    try:
        from snn_ww.sweep.cluster import run_on_cluster
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from error
    return run_on_cluster
