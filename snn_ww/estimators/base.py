"""What every estimator does: presets, seeding, running on a backend, saving."""

from dataclasses import fields
from secrets import randbits
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from snn_ww import modelfile
from snn_ww.backends import make_backend
from snn_ww.history import WeightHistory
from snn_ww.params import PRESETS, STEERING, Simulation
from snn_ww.stages.run import Run
from snn_ww.support.checks import require_choice
from snn_ww.support.files import PathLike


class Estimator(BaseEstimator, Simulation):
    seed_: int
    _trained_with: dict[str, Any]  # the parameters when the training began, or in the model's file

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> Self:
        """The estimator with a preset's parameters; keywords override them.

        A value of the preset that the keywords leave without effect is not taken.
        """
        require_choice("preset", name, PRESETS)
        own = [parameter.name for parameter in fields(cls)]
        if unknown := [key for key in overrides if key not in own]:
            raise ValueError(f"expected parameters among {', '.join(own)}, got {unknown[0]!r}")
        preset = {key: value for key, value in PRESETS[name].items() if key in own}
        unused = set(cls(**preset | overrides).unused())
        if overrides.get("where_learning") == "em":
            unused.add("place_cells")
        return cls(**{key: value for key, value in preset.items() if key not in unused} | overrides)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the model to one file, which `snn_ww.load` opens."""
        self._check_trained()
        self._write(path, self._learned(), overwrite)

    def _set_simulation(self, **changes: Any) -> Self:
        """`set_params`, for only those parameters that have an effect on a trained model."""
        free = [parameter.name for parameter in fields(Simulation)]
        free += [name for name in ("preprocess", "false_alarm", "labelling") if hasattr(self, name)]
        if fixed := [name for name in changes if name not in free]:
            raise ValueError(
                f"expected a parameter that may change after training ({', '.join(free)}), "
                f"got {fixed[0]!r}"
            )
        self.set_params(**changes)._check_trained()
        return self

    def _check_trained(self) -> None:
        """Refuse an impossible parameter, and one whose change could not take effect."""
        self._require_fitted()
        self.check()
        self._refuse_unused(self.unused(), self._trained_with)
        self._require_same_structure()

    def _require_same_structure(self, *checked: str) -> None:
        free = {*(parameter.name for parameter in fields(Simulation)), *STEERING, *checked}
        self._require_unchanged(**{k: v for k, v in self._trained_with.items() if k not in free})

    def _refuse_unused(self, unused: dict[str, str], accepted: dict[str, Any]) -> None:
        """Refuse a value without effect, unless it is the default or the `accepted` one."""
        for name, reason in unused.items():
            given, default = getattr(self, name), getattr(type(self), name)
            if not any(np.array_equal(given, v) for v in (default, accepted.get(name, default))):
                raise ValueError(
                    f"{name} has no effect {reason}: expected its default, {default!r}, "
                    f"got {given!r}"
                )

    def _require_unchanged(self, **learned: Any) -> None:
        """Refuse to go on with other parameters than those that built the model."""
        for name, value in learned.items():
            if not np.array_equal(given := getattr(self, name), value):
                raise ValueError(
                    f"expected {name}={value!r}, as in the training so far, got {given!r}: "
                    "call fit to start afresh"
                )

    def _write(self, path: PathLike, learned: dict[str, Any], overwrite: bool) -> None:
        parameters = self.get_params()
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = self.seed_  # the seed that was drawn from it
        header = {"estimator": type(self).__name__, "parameters": parameters}
        modelfile.write(path, header | learned, overwrite)

    def _learned(self) -> dict[str, Any]:
        return {name[:-1]: value for name, value in vars(self).items() if name.endswith("_")}

    def _restore(self, learned: dict[str, Any]) -> None:
        """Replace all that the estimator has learned, in one step."""
        for name in self._learned():
            delattr(self, f"{name}_")
        self.__dict__.update({f"{name}_": value for name, value in learned.items()})
        self._trained_with = self.get_params()

    def _require_fitted(self) -> None:
        if not hasattr(self, "seed_"):
            raise NotFittedError(f"expected a trained {type(self).__name__}: call fit first")

    def _run(self) -> Run:
        """A run of the trained model. Its noise follows `random_state`, if that is set."""
        self._check_trained()
        given = self.random_state
        seed = self.seed_ if given is None or isinstance(given, np.random.RandomState) else given
        return Run(make_backend(self, seed), seed, self.verbose)

    def _training(self, history: WeightHistory | None, seed: int | None = None) -> Run:
        """A run that learns. With a `seed` it goes on with the training so far."""
        if seed is None:
            self.check()
            self._refuse_unused(self.unused(), {})
        else:
            self._check_trained()
        if not hasattr(self, "seed_"):
            self._trained_with = self.get_params()
        if self.perturbations():
            raise ValueError(
                f"expected an intact circuit for learning, got {self.perturbations()[0]}: "
                "set perturbations on the trained model"
            )
        seed = self._new_seed() if seed is None else seed
        return Run(make_backend(self, seed), seed, self.verbose, history)

    def _new_seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**32, dtype=np.int64))
        return randbits(32) if self.random_state is None else int(self.random_state)
