"""The shared argument checks."""

import math

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.utils.validation import check_choice, check_integer, check_probability


@pytest.mark.parametrize("value", [5, 5.0, np.int32(5), np.float64(5)])
def test_integral_values_are_converted_to_int(value):
    result = check_integer("rows", value)
    assert (type(result), result) == (int, 5)
    assert hq.domains.taxi(value).states.count == 500


@pytest.mark.parametrize("value", [0, 2.5, "5", None, math.inf, math.nan])
def test_invalid_integer_error_names_parameter_and_value(value):
    with pytest.raises(hq.ModelError, match=f"rows .* {value!r}"):
        check_integer("rows", value)


@pytest.mark.parametrize("value", [-0.1, 2, "0.5", math.nan])
def test_invalid_probability_error_names_parameter_and_value(value):
    with pytest.raises(hq.ModelError, match=f"slip .* {value!r}"):
        check_probability("slip", value)


@pytest.mark.parametrize(("value", "choices"), [("c", ["a", "b"]), (["a"], {"a": 1, "b": 2}), ("ab", "ab")])
def test_invalid_choice_error_lists_choices(value, choices):
    check_choice("mode", "a", choices)
    with pytest.raises(hq.ModelError, match=r"mode .* 'a', 'b'"):
        check_choice("mode", value, choices)
