"""Snapshots of the hierarchy during a run, for the views of its growth. Recording them does not affect the agent."""

import numpy as np

from hexq_graph.decomposition.context_test import RejectedHypotheses
from hexq_graph.learning.hexq.base import HexqAgent, Stage

_MAX_STAGES = 64
_MIN_INTERVAL_STEPS = 10
_FINE_GROWTH_FACTOR, _COARSE_GROWTH_FACTOR = 1.125, 2  # Of the step count, between two builds.
_MAX_FINE_GRAINED_STEPS = 5000  # Later, frequent builds could take longer than the learning.


class StageRecorder:
    """Decompose an agent's estimated model at geometric intervals, and keep each hierarchy whose exits changed."""

    def __init__(self, agent: HexqAgent) -> None:
        self._agent = agent
        self._stages: list[Stage] = []
        self._rejections: RejectedHypotheses = {}
        self._exit_keys: object = None
        self._last_build_step = 0

    def record_if_due(self) -> None:
        """Build a stage if the step count has grown enough since the last one."""
        step_count, last_step = self._agent.runner.step_count, self._last_build_step
        is_fine_grained = last_step < _MAX_FINE_GRAINED_STEPS and self._agent.may_have_new_exit(last_step)
        factor = _FINE_GROWTH_FACTOR if is_fine_grained else _COARSE_GROWTH_FACTOR
        if step_count < max(last_step * factor, last_step + _MIN_INTERVAL_STEPS):
            return
        self._last_build_step = step_count
        stage = self._agent.build_stage(self._rejections)
        exit_keys = [(level.variables, [pair.key for pair in level.exits]) for level in stage.hierarchy.levels]
        if exit_keys != self._exit_keys:
            if len(self._stages) == _MAX_STAGES:  # Delete the stage that is closest to its predecessor.
                del self._stages[int(np.diff([stored.steps for stored in self._stages[:-1]]).argmin()) + 1]
            self._stages.append(stage)
            self._exit_keys = exit_keys

    def build_all_stages(self) -> list[Stage]:
        """Return the recorded stages, followed by one for all steps so far."""
        final_stage = self._agent.build_stage(self._rejections)
        return [*(stage for stage in self._stages if stage.steps < final_stage.steps), final_stage]
