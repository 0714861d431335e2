"""Learning rules that are ready for use. Each function's keywords replace its constants."""

from collections.abc import Callable
from typing import Any

from snn_ww.equations.models import Rule
from snn_ww.network.neurons import replaced

__all__ = ["competitive", "kohonen", "oja", "pair_stdp", "triplet_stdp"]


def competitive() -> Rule:
    """The what layer's own rule: a cell moves towards the inputs for which it fired most."""
    return Rule(
        teaching="(post / most)**6 * most",
        on_batch="w += rate * clip(taught / mean_taught, 0, 2) * (hebb / hebb_length - w)",
    )


def kohonen() -> Rule:
    """The map's own rule: the cell that fired most, and its neighbours, move towards the input."""
    return Rule(teaching="h", on_batch="w += (1 - exp(-rate * taught)) * (hebb / taught - w)")


def pair_stdp(**constants: Any) -> Rule:
    """Additive STDP among all pairs of spikes, as in Song, Miller and Abbott (2000).

    Parameters
    ----------
    constants : any of the amplitudes `A_plus` and `A_minus`, which the learning rate multiplies,
        and of the time constants `tau_plus` and `tau_minus`.
    """
    given = {"A_plus": 0.05, "A_minus": 0.02, "tau_plus": "20*ms", "tau_minus": "20*ms"}
    return Rule(
        """dx/dt = -x / tau_plus : 1 (event-driven)
        dy/dt = -y / tau_minus : 1 (event-driven)""",
        on_pre="x += 1; w -= rate * h * A_minus * y",
        on_post="y += 1; w += rate * h * A_plus * x",
        constants=replaced(given, constants),
    )


def triplet_stdp(**constants: Any) -> Rule:
    """The triplet rule of Pfister and Gerstner (2006), without triplets in depression.

    Potentiation grows with the cell's own recent spikes.

    Parameters
    ----------
    constants : any of the amplitudes `A2_plus`, `A3_plus` and `A2_minus`, which the learning rate
        multiplies, and of the time constants `tau_plus`, `tau_minus` and `tau_y`.
    """
    given: dict[str, Any] = {"A2_plus": 0.01, "A3_plus": 0.02, "A2_minus": 0.01}
    given |= {"tau_plus": "16.8*ms", "tau_minus": "33.7*ms", "tau_y": "114*ms"}
    return Rule(
        """dx/dt = -x / tau_plus : 1 (event-driven)
        dy/dt = -y / tau_minus : 1 (event-driven)
        dz/dt = -z / tau_y : 1 (event-driven)""",
        on_pre="x += 1; w -= rate * h * A2_minus * y",
        on_post="w += rate * h * x * (A2_plus + A3_plus * z); y += 1; z += 1",
        constants=replaced(given, constants),
    )


def oja(**constants: Any) -> Rule:
    """An Oja-like rule in spikes: Hebbian growth, and a decay with the square of the cell's rate.

    Parameters
    ----------
    constants : the amplitude `A`, which the learning rate multiplies, the weight `decay` of the
        second term, and the time constant `tau` of both traces.
    """
    return Rule(
        """dx/dt = -x / tau : 1 (event-driven)
        dy/dt = -y / tau : 1 (event-driven)""",
        on_pre="x += 1",
        on_post="y += 1; w += rate * h * A * (x - decay * y * w)",
        constants=replaced({"A": 0.05, "decay": 1.0, "tau": "20*ms"}, constants),
    )


RULES: dict[str, Callable[..., Rule]] = {name: globals()[name] for name in __all__}
