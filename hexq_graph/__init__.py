"""Find and solve the HEXQ hierarchy of an MDP whose state is a tuple of variables.

>>> import hexq_graph as hq
>>> h = hq.decompose(hq.domains.taxi())
>>> h.levels[0]
<level 1 (taxi): 25 states, 1 region, 8 exits, 4 sub-MDPs>
"""

lazy import hexq_graph.domains as domains
lazy from hexq_graph.analysis.comparison import Comparison, LevelChange, compare
lazy from hexq_graph.analysis.evidence import Evidence
lazy from hexq_graph.analysis.map_comparison import MapChange
lazy from hexq_graph.analysis.ranking import Ranking, rank_orders
lazy from hexq_graph.analysis.summary import Summary
lazy from hexq_graph.api.decompose import decompose
lazy from hexq_graph.api.hierarchy import Hierarchy
lazy from hexq_graph.api.serialization import load_hierarchy
lazy from hexq_graph.discovery.factored_mdp import FactoredMDP
lazy from hexq_graph.discovery.variable_order import RankedOrder
lazy from hexq_graph.discovery.variables import discover_variables
lazy from hexq_graph.envs.description import EnvDescription, describe_env
lazy from hexq_graph.envs.mdp_env import to_gymnasium
lazy from hexq_graph.envs.minigrid_state import MiniGridLayout
lazy from hexq_graph.envs.observation_option import ObservationOption
lazy from hexq_graph.envs.option_wrapper import OptionWrapper
lazy from hexq_graph.exercises.marking import Marking, Mistake
lazy from hexq_graph.experiments.evaluation import steps_to_solve
lazy from hexq_graph.experiments.planning import count_planning_sweeps
lazy from hexq_graph.experiments.subgoals.comparison import SubgoalComparison, compare_subgoals
lazy from hexq_graph.experiments.trials import Curve, Trials, run_trials
lazy from hexq_graph.explain.base import Explanation
lazy from hexq_graph.explain.behaviour import Behaviour
lazy from hexq_graph.explain.entries import EntryExplanation
lazy from hexq_graph.explain.exits import PairExplanation
lazy from hexq_graph.explain.regions import RegionExplanation
lazy from hexq_graph.explain.values import ValueExplanation
lazy from hexq_graph.hierarchy.execution import Choice, Episode, Step, Term
lazy from hexq_graph.hierarchy.level import Level
lazy from hexq_graph.hierarchy.option import Option
lazy from hexq_graph.hierarchy.pair import Pair, Reason
lazy from hexq_graph.hierarchy.plain_graph import to_plain_graph
lazy from hexq_graph.hierarchy.region import Region, SubMDP
lazy from hexq_graph.hierarchy.trace import TraceStep
lazy from hexq_graph.io.arrays import from_arrays
lazy from hexq_graph.io.dispatch import from_dataframe, from_transition_log, read
lazy from hexq_graph.io.gymnasium import from_gymnasium
lazy from hexq_graph.io.minigrid import from_minigrid
lazy from hexq_graph.io.networkx import from_networkx
lazy from hexq_graph.io.table.writer import write_table
lazy from hexq_graph.learning.hexq.base import Stage
lazy from hexq_graph.learning.registry import LEARNERS
lazy from hexq_graph.learning.run import Run, learn
lazy from hexq_graph.learning.runner import Score
lazy from hexq_graph.learning.settings import Settings
lazy from hexq_graph.maps.model import from_maze, locate_cell
lazy from hexq_graph.model.cases import Outcome
lazy from hexq_graph.model.hints import Hints
lazy from hexq_graph.model.mdp import MDP
lazy from hexq_graph.model.space import State
lazy from hexq_graph.solver.flat import FlatSolution, solve_flat
lazy from hexq_graph.utils.exceptions import LimitError, ModelError

__version__ = "0.2.0"

__all__ = [
    "LEARNERS",
    "MDP",
    "Behaviour",
    "Choice",
    "Comparison",
    "Curve",
    "EntryExplanation",
    "EnvDescription",
    "Episode",
    "Evidence",
    "Explanation",
    "FactoredMDP",
    "FlatSolution",
    "Hierarchy",
    "Hints",
    "Level",
    "LevelChange",
    "LimitError",
    "MapChange",
    "Marking",
    "MiniGridLayout",
    "Mistake",
    "ModelError",
    "ObservationOption",
    "Option",
    "OptionWrapper",
    "Outcome",
    "Pair",
    "PairExplanation",
    "RankedOrder",
    "Ranking",
    "Reason",
    "Region",
    "RegionExplanation",
    "Run",
    "Score",
    "Settings",
    "Stage",
    "State",
    "Step",
    "SubMDP",
    "SubgoalComparison",
    "Summary",
    "Term",
    "TraceStep",
    "Trials",
    "ValueExplanation",
    "compare",
    "compare_subgoals",
    "count_planning_sweeps",
    "decompose",
    "describe_env",
    "discover_variables",
    "domains",
    "from_arrays",
    "from_dataframe",
    "from_gymnasium",
    "from_maze",
    "from_minigrid",
    "from_networkx",
    "from_transition_log",
    "learn",
    "load_hierarchy",
    "locate_cell",
    "rank_orders",
    "read",
    "run_trials",
    "solve_flat",
    "steps_to_solve",
    "to_gymnasium",
    "to_plain_graph",
    "write_table",
]
