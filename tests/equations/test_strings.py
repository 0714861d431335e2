"""What a neuron or a rule may say, and the one line that it gets if it is wrong."""

import json
import sys

import brian2 as b2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snn_ww import Neuron, Rule, WhatWhereSOM, load
from snn_ww.equations import models, syntax
from snn_ww.equations.cell import cell_of
from snn_ww.network import neurons, preset

LIF = "dv/dt = -v / (20*ms) : 1"

ALPHA = "dx/dt = -x / a : 1 (event-driven)\ndy/dt = (x - y) / b : 1 (event-driven)"

NOT_ARITHMETIC = [
    "open('MARK', 'w')",
    "__import__('pathlib').Path('MARK').touch()",
    "v.real",
    "v[0]",
    "(lambda: 1)()",
    "[v for v in (1,)]",
    "'text'",
    "exp(x=v)",
    "exp(*v)",
    "(a := 1)",
    "v if v else 1",
    "_secret",
    "a__b",
    "eval(v)",
    "9**9**9",
    "((v**4)**4)**4",
    "1j",
    "1 / 0",
    "exp(exp(exp(15.0)))",
    "exp(exp(exp(v - v + 15.0)))",
]


def in_each_string(text):
    """Keywords with the text in each place where a model holds a string."""
    for changes in (
        {"equations": f"dv/dt = {text} : 1"},
        {"equations": f"dv/dt = -v / (20*ms) : {text}"},
        {"equations": f"{LIF}\nx = {text} : 1"},
        {"threshold": text},
        {"reset": f"v = {text}"},
        {"reset": text},
        {"start": f"v = {text}"},
        {"refractory": text},
        {"constants": {"c": text}},
        {"constants": {text: 1}},
    ):
        yield {"neurons": {"what": Neuron(**{"equations": LIF} | changes)}}
    for name in ("on_pre", "on_post", "on_batch"):
        yield {"rules": {"what": Rule(**{name: f"w += {text}"})}}
    yield {"rules": {"what": Rule(f"dx/dt = {text} : 1", "x += 1")}}
    yield {"rules": {"what": Rule(teaching=text, on_batch="w += hebb")}}


@pytest.mark.parametrize("text", NOT_ARITHMETIC)
def test_nothing_but_arithmetic_reaches_brian2(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    translate = models.translated

    def watched(*arguments):
        assert text not in repr(arguments)
        return translate(*arguments)

    monkeypatch.setattr(models, "translated", watched)
    for keywords in in_each_string(text):
        with pytest.raises(ValueError, match=r"^layer 'what': expected [^\n]*$"):
            preset("cortex", **keywords)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("field", ["equations", "threshold", "reset", "start", "refractory"])
def test_a_model_file_with_code_in_a_string_is_refused(field, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = {"what_units": 4, "slow_features": 4, "map_shape": (2, 2), "duration": 0.03}
    model = WhatWhereSOM.from_preset("cortex", neurons={"map": Neuron(LIF)}, **small)
    model.set_params(random_state=0).fit(sample.train_images[:10]).save("model.npz")
    arrays = dict(np.load("model.npz"))
    header = json.loads(arrays["header"].tobytes())
    code = {"equations": "dv/dt = {} : 1", "reset": "v = {}", "start": "v = {}"}.get(field, "{}")
    header["network"]["layers"][-1]["neuron"][field] = code.format(NOT_ARITHMETIC[1])
    np.savez("model.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), "u1")})
    with pytest.raises(ValueError, match="layer 'map': expected only arithmetic"):
        load("model.npz")
    assert not (tmp_path / "MARK").exists()


@pytest.mark.parametrize(
    ("neuron", "cause"),
    [
        (Neuron("dv/dt = -v / 20 : 1"), "dv/dt must have the unit hertz, got 1"),
        (Neuron("dv/dt = -v / (20*ms) : volt"), "the units in the threshold do not agree"),
        (Neuron(LIF, reset="v = -65*mV"), "v in reset must have the unit 1, got volt"),
        (Neuron("dv/dt = -v / (20*ms) : mV"), "the unit of v.*not a base unit"),
        (Neuron("dv/dt = -v / tau : 1"), "the name 'tau' is unknown"),
        (Neuron(LIF, reset="u = 0"), "reset must assign to one of v, got 'u'"),
        (Neuron(LIF, input="I"), "an input among the variables v, got 'I'"),
        (Neuron(LIF, threshold="v"), "a condition as threshold"),
        (Neuron(LIF, refractory="2*mV"), "a time as refractory period"),
        (Neuron(LIF, constants={"c": "2*parsec"}), "the unknown name 'parsec'"),
        (Neuron(LIF, constants={"v": 1}), "defined once"),
        (Neuron("dv/dt = -v / (20*ms)"), "an equation with its unit"),
        (Neuron("dv/dt = -v / (20*ms) + xi / sqrt(ms) : 1"), "'xi' is not available"),
        (Neuron(f"{LIF}\nx = y : 1\ny = x : 1"), "no circle"),
        (Neuron(LIF, constants={"tua": "5*ms"}), "each constant to be used in a string, got 'tua'"),
        (Neuron(f"{LIF} (unless refractory)"), "a refractory period for that flag"),
        (Neuron(f"{LIF}\ng_post : 1"), "not reserved, got 'g_post'"),
        (Neuron(LIF, reset="v = 0.1 * (v > 2)"), r"int\(...\) around a condition"),
        (Neuron("dv/dt = v / (20*ms) : 1"), "diverges"),
        (Neuron("dv/dt = -v / (0.3*ms) : 1"), "diverges"),
        (Neuron("dv/dt = (v - 1) / ms : 1"), "diverges"),
        (Neuron(f"{LIF}\nu : 1", threshold="u > 1"), "stays silent, since no input to v makes u"),
    ],
)
def test_a_wrong_neuron_gets_one_line_with_the_layer_and_the_cause(neuron, cause):
    with pytest.raises(ValueError, match=rf"^layer 'slow': [^\n]*{cause}[^\n]*$"):
        preset("cortex", neurons={"slow": neuron})


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (Rule(on_post="w += 1*mV"), "the units in w in on_post do not agree"),
        (Rule(on_post="w += v_post"), "the library delivers those"),
        ({"homeostasis": 0.05}, "a rule that changes w"),
        (Rule(on_batch="w += rate", constants={"rate": 0}), "not reserved, got 'rate'"),
        (Rule("a = 3 : 1", on_batch="w += 1"), "on_pre or on_post, which equations are for"),
        (Rule(ALPHA, "x += 1", "w += y", constants={"a": "5*ms", "b": "5*ms"}), "(finite|diverge)"),
        (Rule("w : volt", on_post="w += 1*mV"), "the weight as 'w : 1'"),
        (Rule(on_post="h = 2"), "on_post must assign to one of w, got 'h'"),
        (Rule("dx/dt = -x**2 / ms : 1 (event-driven)", "x += 1"), "the method 'exact'"),
        (Rule(on_batch="w += hebbian"), "'hebbian' is unknown in on_batch"),
        (Rule(on_batch="v = hebb"), "to end in a change of w"),
        ("stdp", "a rule's name must be one of"),
        ({"model": "oja", "constants": {"B": 1}}, "a constant must be one of A, decay, tau"),
        ({"on_spike": "w += 1"}, "a key must be one of"),
    ],
)
def test_a_wrong_rule_gets_one_line_with_the_layer_and_the_cause(rule, cause):
    with pytest.raises(ValueError, match=rf"^layer 'map': [^\n]*{cause}[^\n]*$"):
        preset("cortex", rules={"map": rule})


def test_only_the_layers_of_a_retinotopic_network_take_equations():
    with pytest.raises(ValueError, match="must be one of what, where, what_1, where_1, slow, map"):
        preset("cortex", neurons={"retina": "izhikevich"})
    with pytest.raises(ValueError, match="rules need a retinotopic network"):
        preset("paper", rules={"map": "oja"})
    with pytest.raises(ValueError, match="layer 'map': expected delays in whole milliseconds"):
        preset("cortex", delays={"map": 0.0015})


def test_a_group_names_all_its_layers_and_a_layers_own_name_comes_first():
    network = preset("cortex", neurons={"what": "izhikevich", "what_1": Neuron(LIF)})
    assert [network[n].neuron for n in ("what", "what_1", "map")] == [
        neurons.izhikevich(),
        Neuron(LIF),
        None,
    ]
    assert preset("cortex", delays={"where": 0.002})["where_1"].delay_range == (0.002, 0.002)


def test_equations_may_be_written_as_brian2s_examples_write_them():
    cell = cell_of(
        Neuron(
            """
            dv/dt = (leak +
                     drive) / tau : volt (unless refractory)  # over two lines: with a comment
            leak = E - v : volt
            drive : volt (constant)
            """,
            "v > -50*mV",
            "before = v\nv = E + 0 * before",
            refractory=2 * b2.ms,
            constants={"tau": 12.5 * b2.ms, "E": "-70 * mV"},
            start="drive = 5*mV",
        )
    )
    assert cell.rests and cell.refractory == 2
    assert cell.rest["v"] == pytest.approx(-0.065) and (cell.threshold, cell.kick) == (-0.05, 0.015)


def test_numpys_numbers_and_brian2s_quantities_are_constants_too():
    assert (
        neurons.leaky(np.float64(0.02), np.int64(0)) == neurons.leaky(20 * b2.ms) == neurons.leaky()
    )
    with pytest.raises(ValueError, match="constants must have names, each with a number"):
        Neuron(LIF, constants={"tau": None})


def test_only_a_linear_cell_takes_steps_without_input_at_once():
    assert cell_of(Neuron(LIF)).decay == pytest.approx(0.95)
    for leak in ("v * int(v > -5 and v < 5)", "(v + v**3)", "clip(v, -5, 5)"):
        assert cell_of(Neuron(f"dv/dt = -{leak} / (20*ms) : 1")).decay is None


def test_a_condition_counts_as_a_number():
    assert syntax.evaluate("(x > 0) + (x > 1) - (not x)", {"x": np.arange(3)}).tolist() == [
        -1,
        1,
        2,
    ]


expressions = st.recursive(
    st.sampled_from(["x", "y", "2", "0.5"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from("+-*"), inner).map(lambda p: "({} {} {})".format(*p)),
        st.tuples(st.sampled_from(["-", "abs", "tanh"]), inner).map(lambda p: "{}({})".format(*p)),
    ),
)


@given(expressions)
def test_an_expression_keeps_its_value_when_it_is_written_anew_and_walked(text):
    names = {"x": 0.3, "y": -1.7}
    expected = eval(text, names | {"tanh": np.tanh})
    assert syntax.evaluate(syntax.expression(text), names) == expected


@given(st.text("v1 ()*/+-=:;.,_#\n'[]d", max_size=25))
def test_any_text_is_arithmetic_or_gets_a_value_error(text):
    for parse in (syntax.expression, syntax.statements, lambda t: syntax.equations(t, [])):
        try:
            assert not set(str(parse(text)).replace("'", "")) & set("[]#;")
        except ValueError as error:
            assert "\n" not in str(error)


def test_a_translation_comes_from_the_cache_and_needs_none(tmp_path, monkeypatch):
    monkeypatch.setenv("SNN_WW_CACHE", str(tmp_path))
    first = neurons.izhikevich().program()
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "snn_ww.equations.translation", None)
        assert neurons.izhikevich(d="50*pA").program() == first
    [kept] = tmp_path.glob("equations/*.json")
    kept.write_text("{")
    assert neurons.izhikevich().program() == first
    monkeypatch.setenv("SNN_WW_CACHE", str(kept))  # not a folder
    assert neurons.izhikevich().program() == first
