"""A step whose result depends on earlier calls is rejected under every action order."""

from collections import Counter
from functools import partial
from itertools import permutations

import numpy as np
import pytest

import hexq_graph as hq

FLAG_SOURCES = {
    "global": ("flag = False", "global flag; flag = True", "flag"),
    "dict": ("flags = {}", "flags['key'] = True", "flags.get('key')"),
    "list": ("flags = [[]]", "flags[0].append(1)", "flags[0]"),
    "set": ("flags = set()", "flags.add(1)", "flags"),
    "array": ("flags = np.zeros(2)", "flags[1] = 1", "flags[1]"),
    "class": ("class Flags: key = False", "Flags.key = True", "Flags.key"),
    "instance": ("class Flags: key = False\nflags = Flags()", "flags.key = True", "flags.key"),
    "slot": ("class Flags: __slots__ = ('key',)\nflags = Flags()", "flags.key = True", "hasattr(flags, 'key')"),
    "function": ("", "step.key = True", "hasattr(step, 'key')"),
}


def build_mdp(step, actions, state_count=3):
    return hq.MDP(variables={"x": range(state_count)}, actions=actions, step=step)


def create_closure_step():
    has_key = False

    def step(state, action):
        nonlocal has_key
        has_key = has_key or action == "set"
        return hq.Outcome({}, -state["x"] + (action == "read" and has_key), done=True)

    return step


@pytest.mark.parametrize("actions", list(permutations(["set", "read", "wait"])))
@pytest.mark.parametrize("storage", FLAG_SOURCES)
def test_flag_is_rejected_under_every_action_order(storage, actions):
    declaration, assignment, condition = FLAG_SOURCES[storage]
    namespace = {"__name__": "user_model", "hq": hq, "np": np}
    source = f"""{declaration}
def step(state, action):
    if action == "set":
        {assignment}
    return hq.Outcome({{}}, 10 if action == "read" and {condition} else -1, done=True)"""
    exec(source, namespace)
    for _attempt in range(2):
        with pytest.raises(hq.ModelError, match="action 'read': step is not a pure function"):
            build_mdp(namespace["step"], actions)


@pytest.mark.parametrize("actions", list(permutations(["set", "read"])))
@pytest.mark.parametrize("state_count", [3, 4_000])
def test_closure_flag_is_rejected_within_and_across_batches(actions, state_count):
    with pytest.raises(hq.ModelError, match="not a pure function"):
        build_mdp(partial(create_closure_step()), actions, state_count)


@pytest.mark.parametrize("actions", list(permutations(["set", "read", "clear"])))
def test_flag_cleared_by_another_action_is_rejected(actions):
    flags = {"key": False}

    def step(state, action):
        if action != "read":
            flags["key"] = action == "set"
        return hq.Outcome({}, -state["x"] + (action == "read" and flags["key"]), done=True)

    with pytest.raises(hq.ModelError, match="not a pure function"):
        build_mdp(step, actions)


def test_random_generator_is_detected_through_nested_objects():
    settings = {"generators": [np.random.default_rng(0)]}

    def sample_reward():
        return -1 - (settings["generators"][0].random() < 1e-12)

    with pytest.raises(hq.ModelError, match="not a pure function"):
        build_mdp(lambda state, action: hq.Outcome({}, sample_reward(), done=True), ["go"])


def test_cache_and_call_counter_are_accepted_and_preserved():
    cache, call_counts = {}, Counter()

    def step(state, action):
        call_counts[action] += 1
        return cache.setdefault(state["x"], hq.Outcome({}, -state["x"], done=True))

    assert hq.decompose(build_mdp(step, ["go"])).value({"x": 2}) == -2
    assert list(cache) == [0, 1, 2]
    assert call_counts["go"] >= 3
