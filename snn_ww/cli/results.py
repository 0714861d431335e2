"""The three files of `snn-ww run`."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from snn_ww.cli.outputs import checkpoint_of, from_checkpoint, save_trained
from snn_ww.estimators import load
from snn_ww.job import Job, Result, run_job
from snn_ww.support.files import refuse_existing, remove, set_aside, write_json


@dataclass(frozen=True)
class RunFolder:
    """The files are written in this order, so those that are there tell how far a run got."""

    metrics: Path
    model: Path
    report: Path

    @classmethod
    def at(cls, folder: Path) -> "RunFolder":
        return cls(folder / "metrics.json", folder / "model.npz", folder / "report.html")

    def check(self, job: Job, overwrite: bool) -> None:
        """Refuse to replace an earlier result."""
        if not self._was_interrupted(job):
            for path in (self.model, self.metrics, self.report):
                refuse_existing(path, overwrite)

    def fill(self, job: Job, overwrite: bool) -> Result:
        """Do whatever remains of a job that passed `check`."""
        if self.model.exists() and not overwrite:
            model = load(self.model)
            remove(checkpoint_of(self.model))
            predictions = model.predict(job.data.test_images) if job.n_labels else None
            result = Result(model, predictions, json.loads(self.metrics.read_bytes()))
        else:
            result = from_checkpoint(partial(run_job, job), self.model, overwrite)
            if overwrite:  # so that files of two runs never lie side by side
                set_aside(self.report)
                set_aside(self.model)
            write_json(self.metrics, result.metrics, overwrite=True)
            save_trained(result.model, self.model, overwrite)

        from snn_ww.report import write_report

        images, labels = job.data.test_images, job.data.test_labels
        write_report(self.report, result.model, images, labels, result.predictions, result.metrics)
        return result

    def _was_interrupted(self, job: Job) -> bool:
        """Whether this very job wrote its metrics here, but not its report."""
        if self.report.exists():
            return False
        try:
            earlier = json.loads(self.metrics.read_bytes())
            return json.loads(json.dumps(job.describe(), default=repr)).items() <= earlier.items()
        except (OSError, ValueError, AttributeError):
            return False
