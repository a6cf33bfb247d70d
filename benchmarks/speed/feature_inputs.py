"""The inputs of the feature benchmark: seeded random models of about 1,000 states times a factor, in every format."""

import json
from functools import cached_property
from random import Random

import gymnasium
import networkx as nx
import numpy as np
import pandas as pd
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from xlsxwriter import Workbook

import hexq_graph as hq
from benchmarks.speed.problems import build_taxi
from hexq_graph.homework.generation import solve_problem
from hexq_graph.homework.questions import solve_question
from hexq_viz.homework.create import load_key

SEED = 18
PRISM_PROGRAM = """mdp
const int N;
module robot
  x : [0..N]; y : [0..N];
  [east] x < N -> 0.8 : (x'=x+1) + 0.2 : true;
  [west] x > 0 -> (x'=x-1);
  [south] y < N & mod(x, 4) = 0 -> 0.8 : (y'=y+1) + 0.2 : true;
endmodule
label "goal" = x = N & y = N;
"""


class FeatureInputs:
    """Each input is built on first use. Its size is proportional to `factor`."""

    def __init__(self, directory, factor):
        self.directory, self.factor = directory, factor
        self.side = self.scale_length(32)  # of a square with one cell per state

    def scale_length(self, length):
        """Return the side of a square whose area is `factor` times that of a square with the side `length`."""
        return round(length * self.factor**0.5)

    def write_file(self, name, text):
        (path := self.directory / name).write_text(text, "utf-8")
        return path

    @cached_property
    def taxi_arguments(self):
        """A Taxi with slip, 6 random stands and random walls. The first row has no wall, so the map is connected."""
        rng, rows, cols = Random(SEED), self.scale_length(4), self.scale_length(6)
        walls = [(cell, cell + 1) for cell in range(cols, rows * cols) if (cell + 1) % cols and rng.random() < 0.2]
        return {"rows": rows, "cols": cols, "stands": rng.sample(range(rows * cols), 6), "walls": walls, "slip": 0.1}

    @cached_property
    def taxi(self):
        return hq.domains.taxi(**self.taxi_arguments)

    @cached_property
    def start_state(self):
        return self.taxi.starts.sample_state(np.random.default_rng(SEED))

    @cached_property
    def arrays(self):
        return build_taxi(self.scale_length(4), self.scale_length(6), 6, slip=0.1, seed=SEED)

    @cached_property
    def table_path(self):
        hq.write_table(self.taxi, path := self.directory / "taxi.csv")
        return path

    @cached_property
    def frame(self):
        header_index = next(index for index, line in enumerate(self.table_path.open()) if ",action," in line)
        return pd.read_csv(self.table_path, skiprows=header_index, dtype={"passenger": str, "next_passenger": str})

    @cached_property
    def workbook_path(self):
        with Workbook(path := self.directory / "taxi.xlsx") as workbook:
            worksheet = workbook.add_worksheet()
            for index, row in enumerate([self.frame.columns, *self.frame.itertuples(index=False)]):
                worksheet.write_row(index, 0, row)
        return path

    @cached_property
    def flat_frame(self):
        """The Taxi with one variable, which numbers the states at random."""
        names = list(self.taxi.variables)
        states = pd.concat([self.frame[names], self.frame[[f"next_{name}" for name in names]].set_axis(names, axis=1)])
        indices = states.groupby(names).ngroup().to_numpy()
        state, next_state = np.random.default_rng(SEED).permutation(indices.max() + 1)[indices].reshape(2, -1)
        return self.frame[["action", "probability", "reward", "done"]].assign(state=state, next_state=next_state)

    @cached_property
    def flat_table_path(self):
        return self.write_file("flat.csv", self.flat_frame.to_csv(index=False))

    @cached_property
    def cassandra_path(self):
        outcomes = self.flat_frame.groupby(["action", "state", "next_state"])
        lines = [f"discount: 0.95\nstates: {self.taxi.states.count}\nactions: {' '.join(self.taxi.actions)}"]
        for key, probability, reward in outcomes.agg({"probability": "sum", "reward": "mean"}).itertuples():
            fields = " : ".join(map(str, key))
            lines += [f"T: {fields} {probability}", f"R: {fields} : * {reward}"]
        return self.write_file("taxi.mdp", "\n".join(lines))

    @cached_property
    def prism_path(self):
        return self.write_file("robot.nm", PRISM_PROGRAM.replace("int N", f"int N = {self.side // 4 * 4}"))

    @cached_property
    def log_path(self):
        """A random walk of 20 steps per state, in episodes of at most 200 steps."""
        env, lines, episode = hq.to_gymnasium(self.taxi, max_episode_steps=200), [], 0
        observation, _ = env.reset(seed=SEED)
        for action in np.random.default_rng(SEED).integers(6, size=20 * self.taxi.states.count):
            next_observation, reward, done, truncated, _ = env.step(action)
            lines.append(",".join(map(str, [episode, *observation, action, reward, done])))
            observation, episode = (env.reset()[0], episode + 1) if done or truncated else (next_observation, episode)
        return self.write_file("log.csv", "\n".join(["episode,taxi,passenger,destination,action,reward,done", *lines]))

    @cached_property
    def map_text(self):
        """A grid of rooms with sides of 4 to 6 cells, and a door at a random position in each inner wall."""
        rng = np.random.default_rng(SEED)
        rows, cols = (np.cumsum([0, *rng.integers(5, 8, self.scale_length(6))]) for _ in range(2))
        signs = np.full((rows[-1] + 1, cols[-1] + 1), ".")
        signs[rows] = signs[:, cols] = "#"
        for view, walls, crossing_walls in ((signs, rows, cols), (signs.T, cols, rows)):
            for wall in walls[1:-1]:
                view[wall, rng.integers(crossing_walls[:-1] + 1, crossing_walls[1:])] = "."
        signs[-2, -2] = "G"
        return "\n".join(map("".join, signs))

    @cached_property
    def map(self):
        return hq.from_maze(self.map_text)

    @cached_property
    def graph(self):
        graph = nx.grid_2d_graph(self.side, self.side, create_using=nx.DiGraph)
        for (row, col), (next_row, next_col), edge in graph.edges(data=True):
            edge.update(action=(next_row - row, next_col - col), reward=-1, done=next_row == next_col == self.side - 1)
        return graph

    @cached_property
    def lake(self):
        return gymnasium.make("FrozenLake-v1", desc=generate_random_map(self.side, 0.9, seed=SEED))

    @cached_property
    def saved_path(self):
        return hq.decompose(self.taxi).save(self.directory / "taxi.hexq")

    @cached_property
    def homework_paths(self):
        """The submissions of 30 students times `factor`, with about one wrong cell in ten, and their key."""
        rng, key = Random(SEED), load_key(self.directory / "homework")
        (directory := self.directory / "submissions").mkdir()
        for sheet in key.sheets:
            answers = {}
            for problem in sheet.problems:
                hierarchy = solve_problem(problem)
                for index, question in enumerate(problem.questions):
                    cells = solve_question(hierarchy, question).cells
                    answers[problem.get_question_id(index)] = ["1" if rng.random() < 0.1 else cell for cell in cells]
            header = {"format": "hexq-homework-answers", "version": 1, "sheet": sheet.id, "student": sheet.student.id}
            content = header | {"saved": "2027-01-07T10:00:00Z", "answers": answers}
            (directory / f"{sheet.stem}.answers.json").write_text(json.dumps(content), "utf-8")
        return directory, self.directory / "homework"
