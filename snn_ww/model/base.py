"""What every estimator does: holding a trained network, running it, observing it, saving it."""

from abc import abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from secrets import randbits
from typing import Any, Self

import numpy as np

from snn_ww.backends import make_backend
from snn_ww.backends.treatments import check_learning, treatments
from snn_ww.learning.history import WeightHistory
from snn_ww.learning.lesson import Lesson
from snn_ww.learning.retinotopic import shaped
from snn_ww.learning.run import Inputs, Run
from snn_ww.learning.training import stream_layers
from snn_ww.network import Layer, Network, layers, leaky
from snn_ww.network.activity import Activity
from snn_ww.network.keywords import SCHEDULES, Keywords
from snn_ww.parameters.interventions import parsed
from snn_ww.parameters.simulation import Simulation
from snn_ww.recording import Recording
from snn_ww.recording.plan import trials_of
from snn_ww.recording.recorder import record
from snn_ww.storage import modelfile
from snn_ww.storage.learned import Learned
from snn_ww.support.checks import not_fitted
from snn_ww.support.files import PathLike
from snn_ww.support.seeds import trial_seed
from snn_ww.support.values import expect, plain

ANSWERING = (*vars(Simulation()), "preprocess", "sample_rate", "labelling", "false_alarm")
"""The parameters that steer a trained model's next answer or labelling."""

CHANGEABLE = {*ANSWERING, *(name for each in SCHEDULES.values() for name in each.values())}
"""Those, and the ones that steer its next `partial_fit`."""


class Estimator(Keywords):
    learned_: Learned | None = None
    get_params: Any
    set_params: Any
    """These two come from scikit-learn's `BaseEstimator`, which each public estimator adds."""

    @abstractmethod
    def open(self, X: Any) -> Any:
        """Check the inputs `X` of a trained model, and return them in a form that can be sliced."""

    @abstractmethod
    def _first_sight(self, X: Any, seed: int, network: Network) -> tuple[Learned, Any]:
        """What there is to learn from training inputs before the network does; and them, opened."""

    def __sklearn_is_fitted__(self) -> bool:
        return self.learned_ is not None

    @property
    def network_(self) -> Network:
        """The trained network. Assign another, such as one from `with_layers`, to try it."""
        return self._learned().network

    @network_.setter
    def network_(self, network: Network) -> None:
        self._replace(network=network)

    @property
    def preprocessing_(self) -> Any:
        """What brings inputs into the form that the network takes."""
        return self._learned().preprocessing

    @property
    def seed_(self) -> int:
        """The seed of the training, which was drawn unless `random_state` is an integer."""
        return self._learned().seed

    def record(
        self, X: Any, layers: Any = None, voltages: Any = (), cells: Any = None, trials: int = 1
    ) -> Recording:
        """Present the inputs `X` one after another on a spiking backend, and record the spikes.

        Parameters
        ----------
        X : the inputs, as for `fit`.
        layers : names of the layers to keep; by default all.
        voltages : layers whose membranes are sampled at every step, such as "what" and "map".
        cells : for a layer in `voltages`, the cells to sample, as {"what": [0, 7]}; by default all.
        trials : how many times in a row each input is presented. Whenever an input comes again,
            also within `X`, it meets independent noise.

        Returns
        -------
        A `Recording`, which maps each layer's name to its spikes, with times in seconds.
        """
        if type(trials := plain(trials)) is not int or trials < 1:
            raise ValueError(f"trials must be a whole number of at least 1, got {trials!r}")
        backend, (network, inputs) = self.start_run().backend, self._presenting(X)
        readout = self._learned().readout
        return record(
            network, backend, inputs, layers, voltages or (), cells or {}, readout, trials
        )

    def brian2_network(self, X: Any, equations: dict[str, str] | None = None) -> Any:
        """The trained model as one Brian2 network that presents the inputs `X` when it is run.

        Parameters
        ----------
        X : the inputs, as for `fit`.
        equations : by the name of a layer, an equation in place of its membrane's. One that the
            layer has no place for raises a ValueError.

        Returns
        -------
        A `brian2.Network` whose `duration` is the time that the inputs take. After its run,
        a classifier's `read_out` gives its answers. See docs/circuit.md.
        """
        from snn_ww.recording.circuit import brian2_network

        seed, (network, inputs) = self.start_run().seed, self._presenting(X)
        settings = self._settings(network)
        settings.trial = trials_of(x := inputs[:], self.trial)  # as in `record`
        return brian2_network(network, settings, seed, x, equations or {})

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the model to one file, which `snn_ww.load` opens.

        Raises FileExistsError if `path` exists, unless `overwrite` is given.
        """
        self._check_trained()
        self._write(path, self._learned(), None, overwrite)

    def set_simulation(self, **changes: Any) -> Self:
        """`set_params` for a trained model, which takes only parameters that steer its answers.

        These are the simulation's, `preprocess`, `sample_rate`, `labelling` and `false_alarm`. It
        returns the estimator, or raises ValueError for another parameter or an impossible value.
        """
        free = [name for name in ANSWERING if hasattr(self, name)]
        for name in changes:
            expected = f"a parameter that may change after training ({', '.join(free)})"
            expect(name in free, expected, repr(name))
        self.set_params(**changes)._check_trained()
        return self

    def start_run(self) -> Run:
        """The backend that the parameters name, for `network_.traverse`, and its batches.

        Its noise follows `random_state` if that is an integer, and else the seed of the training.
        """
        self._check_trained()
        seed = self.random_state if isinstance(self.random_state, int | np.integer) else self.seed_
        return self._run(self.network_, int(seed))

    def _settings(self, network: Network) -> Any:
        """A copy for a backend, with the interventions sorted by the layers of this network."""
        settings: Any = copy(self)
        settings.treatments = treatments(network, self)
        return settings

    def _run(self, network: Network, seed: int, history: WeightHistory | None = None) -> Run:
        backend = make_backend(self._settings(network), seed)
        backend.seed = trial_seed(seed, self.trial)  # saccades follow it on `rate` too
        return Run(backend, seed, bool(self.verbose), history)

    def check_training(self) -> Network:
        """Return the untrained network, or raise ValueError if the parameters rule `fit` out."""
        network = self.make_network()
        check_learning(network, self)
        network.check({})
        self._check_network(network)
        return network

    @abstractmethod
    def _check_network(self, network: Network) -> None:
        """Refuse a network that this estimator cannot use."""

    def _start_learning(self, history: WeightHistory | None, network: Network, seed: int) -> Run:
        check_learning(network, self)
        if history:
            history.check(
                [
                    each.name
                    for each in network
                    if isinstance(each, layers.Competing | leaky.Columns)
                ]
            )
        return self._run(network, seed, history)

    def _begin_fit(self, X: Any) -> tuple[Learned, Any]:
        network = self.check_training()
        default = layers.PlaceCells.bank_size
        cells = getattr(self, "place_cells", default)
        if cells != default and network["where"].learning == "em":
            raise ValueError(
                "place_cells has no effect in fit with where_learning='em': "
                f"expected its default, {default}, got {cells}"
            )
        return self._begin(X, network)

    def _begin(self, X: Any, network: Network) -> tuple[Learned, Any]:
        """Interventions number a retinotopic network's cells, so that gets its sizes at once."""
        learned, inputs = self._first_sight(X, self._new_seed(), network)
        if not (self.interventions and network.clocked):
            return learned, inputs
        run = copy(self).set_params(interventions=())._run(network, learned.seed)
        lesson, network = Lesson(run, Inputs(inputs, learned.preprocessing)), learned.network
        for layer in network:
            network = network.with_layers(shaped(layer, network, lesson))
        return replace(learned, network=network), inputs

    def _begin_stream(self, X: Any) -> tuple[Learned, Any]:
        if self.learned_ is None:
            return self._begin(X, self.check_training())
        self._check_trained()
        network, preprocessing = self.rescheduled(self.network_), self.preprocessing_
        return replace(self.learned_, network=network, preprocessing=preprocessing), self.open(X)

    def _stream(
        self, learned: Learned, lesson: Lesson, chosen: list[Layer]
    ) -> Iterator[tuple[Network, dict[str, Activity]]]:
        """Let the chosen layers learn each mini-batch, and yield the network and its activity."""
        network, count = learned.network, len(lesson.inputs)
        for batch in lesson.mini_batches(count):
            x, is_new = lesson.inputs[batch], not all(network[each.name].trained for each in chosen)
            if is_new and x.ndim > 2 and not x.any() and batch.stop < count:
                continue  # blank images give a new layer nothing to start from
            network, done = stream_layers(network, lesson, x, chosen)
            yield network, done

    def _presenting(self, X: Any) -> tuple[Network, Inputs]:
        return self.network_, Inputs(self.open(X), self.preprocessing_)

    def _learned(self) -> Learned:
        if self.learned_ is None:
            raise not_fitted(f"expected a trained {type(self).__name__}: call fit first")
        return self.learned_

    def _replace(self, **parts: Any) -> None:
        """Put in parts that the user made, once they are seen to fit the rest."""
        learned = replace(self._learned(), **parts)
        modelfile.ModelFile(self._kind(), learned).check({})
        self.learned_ = learned

    @classmethod
    def _from_file(cls, path: PathLike, content: modelfile.ModelFile) -> Self:
        if content.unfinished:
            raise ValueError(f"{path} is the checkpoint of an unfinished training: resume it first")
        with modelfile.refusing_damage(path):
            model = cls(**content.learned.parameters)
            model.check()
        model.learned_ = replace(content.learned, parameters=model.get_params())
        return model

    def _kind(self) -> Any:
        """The name of the estimator of this package that this one is, or is derived from."""
        return next(c.__name__ for c in type(self).__mro__ if c.__module__.startswith("snn_ww."))

    def _check_trained(self) -> None:
        """Refuse an impossible parameter, and one whose change could not take effect."""
        learned = self._learned()
        self.check()
        self.refuse_unused(learned.parameters)
        self.check_coding(learned.network)
        treatments(learned.network, self)
        for name, value in self._fixed().items():
            if (given := getattr(self, name)) is not value and plain(given) != plain(value):
                raise ValueError(
                    f"expected {name}={value!r}, as in the training so far, got {given!r}: "
                    "call fit to start afresh"
                )

    def _fixed(self) -> dict[str, Any]:
        """The parameters that may not change on the trained model, with their values."""
        return {k: v for k, v in self._learned().parameters.items() if k not in CHANGEABLE}

    def _new_seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**32, dtype=np.int64))
        return randbits(32) if self.random_state is None else int(self.random_state)

    def _write(self, path: PathLike, learned: Learned, unfinished: Any, overwrite: bool) -> None:
        parameters = self.get_params()
        parameters["interventions"] = [each.table() for each in parsed(self.interventions)]
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = learned.seed  # the seed that was drawn from it
        learned = replace(learned, parameters=parameters)
        modelfile.write(path, modelfile.ModelFile(self._kind(), learned, unfinished), overwrite)
