"""Cell models that are ready for use. Each function's keywords replace its constants."""

from collections.abc import Callable
from typing import Any

from snn_ww.equations.models import Neuron
from snn_ww.support.checks import require_choice

__all__ = ["adaptive_exponential", "conductance_lif", "current_lif", "izhikevich", "leaky"]


def leaky(tau: float = 0.02, reset: float = 0.0) -> Neuron:
    """The built-in cell: it rests at 0, gains each spike's weight at once, and fires above 1.

    Parameters
    ----------
    tau : the membrane's time constant, in seconds.
    reset : the potential after a spike.
    """
    constants = {"tau": f"{float(tau)!r} * second", "v_reset": reset}
    return Neuron("dv/dt = -v / tau : 1", "v > 1", "v = v_reset", constants=constants)


def current_lif(**constants: Any) -> Neuron:
    """A leaky integrate-and-fire cell with an exponential synaptic current.

    Parameters
    ----------
    constants : any of `C`, `g_L`, `E_L`, `V_T`, `V_r` and `tau_s`, with units.
    """
    return Neuron(
        """dv/dt = (g_L * (E_L - v) + I) / C : volt
        dI/dt = -I / tau_s : amp""",
        "v > V_T",
        "v = V_r",
        input="I",
        constants=replaced(_MEMBRANE | {"tau_s": "2*ms"}, constants),
        start="v = E_L",
    )


def conductance_lif(**constants: Any) -> Neuron:
    """A leaky integrate-and-fire cell with excitatory and inhibitory conductances.

    Parameters
    ----------
    constants : any of `C`, `g_L`, `E_L`, `V_T`, `V_r`, `E_e`, `E_i` and `tau_s`, with units.
    """
    synapses = {"E_e": "0*mV", "E_i": "-80*mV", "tau_s": "2*ms"}
    return Neuron(
        """dv/dt = (g_L * (E_L - v) + g_e * (E_e - v) + g_i * (E_i - v)) / C : volt
        dg_e/dt = -g_e / tau_s : siemens
        dg_i/dt = -g_i / tau_s : siemens""",
        "v > V_T",
        "v = V_r",
        input="g_e",
        inhibitory_input="g_i",
        constants=replaced(_MEMBRANE | synapses, constants),
        start="v = E_L",
        method="exponential_euler",
    )


def adaptive_exponential(**constants: Any) -> Neuron:
    """The adaptive exponential cell of Brette and Gerstner (2005), with their constants.

    Parameters
    ----------
    constants : any of `C`, `g_L`, `E_L`, `V_T`, `Delta_T`, `V_r`, `tau_w`, `a` and `b`, each with
        its unit.
    """
    given = {"C": "281*pF", "g_L": "30*nS", "E_L": "-70.6*mV", "V_T": "-50.4*mV"}
    given |= {"Delta_T": "2*mV", "V_r": "-70.6*mV", "tau_w": "144*ms", "a": "4*nS", "b": "80.5*pA"}
    return Neuron(
        """dv/dt = (g_L * (E_L - v) + g_L * Delta_T * exp((v - V_T) / Delta_T) - w) / C : volt
        dw/dt = (a * (v - E_L) - w) / tau_w : amp""",
        "v > V_T + 5 * Delta_T",
        "v = V_r; w += b",
        constants=replaced(given, constants),
        start="v = E_L",
    )


def izhikevich(**constants: Any) -> Neuron:
    """Izhikevich's quadratic cell, in the form with units from his book of 2007.

    The constants are those of his regular-spiking cell, with two changes that let it compete. `d`
    is 20 pA and not 100 pA. A spike is taken at a `V_peak` of -20 mV and not 35 mV, since
    inhibition comes too late for rivals that are already on the upstroke. Steps of 1 ms would
    overshoot from far below rest, so the equations see the potential no lower than `V_floor`.

    Parameters
    ----------
    constants : any of `C`, `k`, `V_r`, `V_t`, `V_peak`, `V_floor`, `a`, `b`, `c` and `d`, each with
        its unit.
    """
    given = {"C": "100*pF", "k": "0.7*nS/mV", "V_r": "-60*mV", "V_t": "-40*mV", "V_peak": "-20*mV"}
    given |= {"V_floor": "-100*mV", "a": "0.03/ms", "b": "-2*nS", "c": "-50*mV", "d": "20*pA"}
    return Neuron(
        """dv/dt = (k * (x - V_r) * (x - V_t) - u) / C : volt
        du/dt = a * (b * (x - V_r) - u) : amp
        x = clip(v, V_floor, V_peak) : volt""",
        "v >= V_peak",
        "v = c; u += d",
        constants=replaced(given, constants),
        start="v = V_r",
    )


NEURONS: dict[str, Callable[..., Neuron]] = {name: globals()[name] for name in __all__}

_MEMBRANE = {"C": "200*pF", "g_L": "10*nS", "E_L": "-65*mV", "V_T": "-50*mV", "V_r": "-65*mV"}


def replaced(constants: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    for name in changes:
        require_choice("a constant", name, constants)
    return constants | changes
