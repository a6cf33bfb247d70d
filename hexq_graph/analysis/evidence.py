"""The sample counts behind each pair of a hierarchy whose model was estimated from experience."""

import math
from typing import NamedTuple

import numpy as np

from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.model.state_set import ANY
from hexq_graph.utils.exceptions import ModelError


class Evidence(NamedTuple):
    """The sample counts of one pair in a learned hierarchy.

    Attributes
    ----------
    tries : int
        The number of samples.
    contexts : int
        The number of contexts in which the pair was sampled.
    possible_contexts : int
        The number of combinations of the observed values of the context variables.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> run = hq.learn(hq.domains.hanoi(3), steps=2000)
    >>> evidence = run.evidence[run.hierarchy.levels[0].exits[0]]
    >>> evidence.contexts, evidence.possible_contexts
    (9, 9)
    """

    tries: int
    contexts: int
    possible_contexts: int


def compute_evidence(hierarchy: BaseHierarchy) -> dict[Pair, Evidence]:
    """Return the sample counts of each pair of each level. Raise `ModelError` if the model has no samples."""
    mdp, cases = hierarchy.mdp, hierarchy.mdp.cases
    if cases.samples is None:
        raise ModelError(f"{mdp.name} has no evidence: it is a known model, not one that was estimated from samples")
    observed = np.concatenate([cases.conditions, cases.effects[~cases.done], mdp.starts.conditions])
    value_counts = {name: len(np.setdiff1d(codes, ANY)) for name, codes in zip(mdp.space.names, observed.T)}
    evidence = {}
    for level in hierarchy.levels:
        context_count, projection = math.prod(value_counts[name] for name in level.context), level.solution.projection
        for pair in level.pairs:
            counts = cases.samples[projection.links.case[projection.links_by_pair[pair.index]]]
            evidence[pair] = Evidence(int(counts.sum()), len(counts), context_count)
    return evidence
