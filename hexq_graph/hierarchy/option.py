"""A sub-MDP as an option (Sutton, Precup and Singh, 1999)."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from hexq_graph.decomposition.policy import build_call_stack, get_active_index
from hexq_graph.decomposition.sub_mdps import STOP
from hexq_graph.hierarchy.region import SubMDP
from hexq_graph.model.space import State
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_state


@dataclass(frozen=True, repr=False)
class Option:
    """The initiation set, policy and termination condition of one sub-MDP.

    The option runs until the sub-MDP's target. It does not take an exit there, since the caller chooses among them.
    It reads only the variables of its own level and those below, so it applies in every context.

    Attributes
    ----------
    sub_mdp : SubMDP
        The sub-MDP whose policy it follows.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> option = hq.decompose(hq.domains.taxi()).get_options(level=1)[0]
    >>> option, option.select_action({"taxi": 5}), option.is_terminal({"taxi": 0})
    (<option of level 1: to taxi=0>, 'north', True)
    """

    sub_mdp: SubMDP
    _action_codes: dict[tuple[int, ...], int | None] = field(default_factory=dict, init=False, compare=False)

    def can_initiate(self, state: State) -> bool:
        """Return whether the option can take a step in `state`: it is in the region, and not at the target."""
        return self._get_action_code(state) is not None

    def is_terminal(self, state: State) -> bool:
        """Return whether the option stops in `state`: at its target, outside its region, or at a dead end."""
        return self._get_action_code(state) is None

    def select_action(self, state: State) -> Hashable:
        """Return the primitive action in `state`. Raise `ModelError` where the option is terminal."""
        action_code = self._get_action_code(state)
        if action_code is None:
            raise ModelError(f"the option {self.sub_mdp.label} is terminal in the state ({format_state(state)})")
        return self.sub_mdp.level.mdp.actions[action_code]

    def _get_action_code(self, state: State) -> int | None:
        level = self.sub_mdp.level
        codes = tuple(level.encode_prefix({name: state[name] for name in level.prefix if name in state}))
        if codes not in self._action_codes:
            self._action_codes[codes] = self._compute_action_code(codes)
        return self._action_codes[codes]

    def _compute_action_code(self, codes: tuple[int, ...]) -> int | None:
        level, region = self.sub_mdp.level, self.sub_mdp.region
        try:
            if level.region_of(level.locate(level.mdp.space.decode_state(codes))) != region:
                return None
        except ModelError:  # the model has no state with this prefix, as when a learner never visited it
            return None
        decisions = level.hierarchy.policy.compute_decisions(codes, level.number)
        choice = decisions[-1][self.sub_mdp.index - region.sub_mdps[0].index][-1]
        call_stack = build_call_stack(decisions, [choice]) if choice else []
        if all(call.pair == STOP for call in call_stack):
            return None
        return call_stack[get_active_index(call_stack)].action

    def __repr__(self) -> str:
        return f"<option of level {self.sub_mdp.level.number}: {self.sub_mdp.label}>"
