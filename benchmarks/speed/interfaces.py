"""Latency of the public interfaces: fixed time budgets, and each feature at 1,000 and 10,000 states."""

import shutil
import tempfile
from functools import partial
from itertools import cycle
from pathlib import Path

import hexq_graph as hq
import hexq_viz as viz
from benchmarks.speed.feature_inputs import FeatureInputs
from benchmarks.speed.timing import format_duration, format_table, measure_time, run_python

SHOW_LIBRARIES = "numpy, networkx, scipy.sparse.csgraph, tabulate"
START = {"taxi": 12, "passenger": 0, "destination": 4}


def run_cli(*arguments):
    return run_python("-m", "hexq_cli", *arguments)


def make_corridor(length):
    """Return a model with `length` one-way components, which the join pass merges into one region."""

    def step(state, action):
        return hq.Outcome({"cell": min(state["cell"] + 1, length - 1)}, -1, done=state["cell"] == length - 1)

    return hq.MDP({"cell": range(length), "other": [0, 1]}, ["go"], step)


def measure_budgets():
    with tempfile.TemporaryDirectory() as directory:
        hq.write_table(hq.domains.taxi(24, stands=17), large_table := Path(directory, "large.csv"))
        return _measure_budgets(Path(directory), large_table)


def _measure_budgets(directory, large_table):
    h = hq.decompose(hq.domains.taxi())
    taxi, large_taxi, large_hanoi = h.mdp, hq.domains.taxi(50, stands=20), hq.domains.hanoi(50)
    library_seconds, _ = measure_time(partial(run_python, "-c", f"import {SHOW_LIBRARIES}"), 5, 1.5)
    short_corridor_seconds, _ = measure_time(partial(hq.decompose, make_corridor(10_000)), 2)

    def draw_view(mdp, view, file_format="svg"):
        """Decompose again, because a level caches its layouts."""
        hierarchy = hq.decompose(mdp)
        return viz.draw(hierarchy.levels[0] if view in ("graph", "sub-mdps") else hierarchy, view).render(file_format)

    jobs = [
        ("`decompose(taxi())`", lambda: hq.decompose(hq.domains.taxi()), 0.02),
        ("`decompose(taxi(50, stands=20))`", lambda: hq.decompose(hq.domains.taxi(50, stands=20)), 3),
        ("read and solve a table of 1.06 million rows", lambda: hq.decompose(hq.read(large_table)), 10),
        ("1,000 calls of `h.action`", lambda: [h.action(START) for _ in range(1000)], 0.05),
        (
            f"100,000 one-way components; 10,000 take {format_duration(short_corridor_seconds)}",
            partial(hq.decompose, make_corridor(100_000)),
            15 * short_corridor_seconds,
        ),
        ("`import hexq_graph`", partial(run_python, "-c", "import hexq_graph"), 0.1),
        ("`hexq --help`", partial(run_cli, "--help"), 0.1),
        (
            f"`hexq show taxi`; importing its libraries takes {format_duration(library_seconds)}",
            partial(run_cli, "show", "taxi"),
            1.2 * library_seconds,
        ),
        *(
            (f"`hexq {command} {model}`", partial(run_cli, command, model, "-o", directory / output_name), budget)
            for command, model, output_name, budget in (
                ("explore", "taxi", "taxi.html", 0.9),
                ("export", "taxi", "taxi", 0.95),
                ("explore", "fuel_taxi", "fuel_taxi.html", 4),
                ("export", "fuel_taxi", "fuel_taxi", 2.3),
                ("learn", "taxi", "learning", 4),
            )
        ),
        *(
            (f"Taxi's `{view}` view as SVG", partial(draw_view, taxi, view), 0.2)
            for view in ("dag", "storage", "value", "graph", "sub-mdps")
        ),
        ("Taxi's `sub-mdps` view as PNG", partial(draw_view, taxi, "sub-mdps", "png"), 0.2),
        ("Taxi's `storage` plot as PDF", partial(draw_view, taxi, "storage", "pdf"), 0.2),
        ("a level of 2,500 states as SVG", partial(draw_view, large_taxi, "graph"), 2),
        ("the same as PNG", partial(draw_view, large_taxi, "graph", "png"), 2),
        ("the DAG of Hanoi 50 as SVG", partial(draw_view, large_hanoi, "dag"), 2),
        ("Taxi's explorer page", lambda: viz.explore(hq.decompose(hq.domains.taxi())), 2),
    ]

    def iter_rows():
        for name, job, budget in jobs:
            seconds, _ = measure_time(job, 5, 1.5)
            yield [name, format_duration(seconds), format_duration(budget) + " (**missed**)" * (seconds > budget)]

    return format_table(["job", "time", "budget"], iter_rows())


def make_feature_jobs(inputs):
    """Return each feature's job, as a function that prepares its input and returns the function to time."""
    directory, factor = inputs.directory, inputs.factor

    def on_hierarchy(job, model="taxi"):
        """Run `job` on a new hierarchy each time, so that nothing is cached. The time includes `decompose`."""
        return lambda: partial(lambda mdp: job(hq.decompose(mdp)), getattr(inputs, model))

    def on_command(command, *arguments, model="table_path"):
        return lambda: partial(run_cli, command, getattr(inputs, model), *arguments)

    def on_editor(model, edit):
        """Time one edit, with the data for the browser. Each run reverts the one before."""
        return lambda: partial(edit, viz.edit_model(getattr(inputs, model)), cycle([True, False]))

    def draw_views(obj, views, file_format="svg"):
        return [viz.draw(obj, view).render(file_format) for view in views]

    def explain_all(h):
        pair, level = h.levels[0].exits[-1], h.levels[0]
        yield from (h.explain(pair), h.explain_entry(pair.state), h.explain_value(inputs.start_state))
        yield h.explain_regions(level.states[0], level.states[-1])

    def display_all(*objects):
        return [obj._repr_mimebundle_() for obj in objects]

    def step_env(env, step_count=1000 * factor):
        env.action_space.seed(0)
        _, info = env.reset(seed=0)
        for _ in range(step_count):
            _, _, done, _, info = env.step(env.action_space.sample(info["action_mask"]))
            info = env.reset()[1] if done else info

    def create_homework():
        shutil.rmtree(directory / "homework", ignore_errors=True)
        run_cli("homework", "create", 30 * factor, "--seed", 1, "-o", directory / "homework")

    def prepare_reuse():
        changed = hq.domains.taxi(**inputs.taxi_arguments, delivery=50)
        return partial(hq.decompose, changed, reuse=hq.decompose(inputs.taxi))

    def prepare_comparison():
        changed = hq.from_maze(inputs.map_text.replace(".", "#", 1))
        return on_hierarchy(lambda h: str(hq.compare(h, hq.decompose(changed))), "map")()

    def prepare_grading():
        submissions, key = inputs.homework_paths
        return partial(run_cli, "homework", "grade", submissions, "--key", key, "-o", directory / "grades")

    level_views = ["graph", "regions", "exits", "sub-mdps", "sharing"]
    return {
        "trace `step`": lambda: partial(hq.domains.taxi, **inputs.taxi_arguments),
        "`write_table`": lambda: partial(hq.write_table, inputs.taxi, directory / "written.csv"),
        "`read` CSV": lambda: partial(hq.read, inputs.table_path),
        "`read` a workbook": lambda: partial(hq.read, inputs.workbook_path),
        "`from_dataframe`": lambda: partial(hq.from_dataframe, inputs.frame),
        "`from_transition_log`, 20 steps per state": lambda: partial(hq.from_transition_log, inputs.log_path),
        "`read` Cassandra's format": lambda: partial(hq.read, inputs.cassandra_path),
        "`read` PRISM": lambda: partial(hq.read, inputs.prism_path),
        "`from_arrays`": lambda: partial(hq.from_arrays, *inputs.arrays),
        "`from_maze`": lambda: partial(hq.from_maze, inputs.map_text),
        "`from_networkx`": lambda: partial(hq.from_networkx, inputs.graph, ["row", "col"]),
        "`from_gymnasium`": lambda: partial(hq.from_gymnasium, inputs.lake),
        "`from_minigrid`": lambda: partial(hq.from_minigrid, "MiniGrid-Empty-8x8-v0", size=inputs.scale_length(16) + 2),
        "`discover_variables`": lambda: partial(hq.discover_variables, hq.read(inputs.flat_table_path)),
        "`rank_orders`": lambda: partial(hq.rank_orders, inputs.taxi),
        "`solve_flat`": lambda: partial(hq.solve_flat, inputs.taxi),
        "`decompose`, `values`, `run`": on_hierarchy(lambda h: (h.values(), h.run(inputs.start_state))),
        "`decompose` with `reuse`": prepare_reuse,
        "summary": on_hierarchy(str),
        "all networkx graphs": on_hierarchy(
            lambda h: [h.dag, *(sub_mdp.graph for level in h.levels for sub_mdp in level.sub_mdps)]
        ),
        "four explanations": on_hierarchy(lambda h: list(map(str, explain_all(h)))),
        "`check_exits` of a map": on_hierarchy(lambda h: h.check_exits("; ".join(map(str, h.levels[0].exits))), "map"),
        "`compare` two maps": prepare_comparison,
        "`save`": on_hierarchy(lambda h: h.save(directory / "saved.hexq")),
        "`load_hierarchy`": lambda: partial(hq.load_hierarchy, inputs.saved_path),
        "`to_gymnasium`, 1 step per state": lambda: partial(step_env, hq.to_gymnasium(inputs.taxi)),
        "`OptionWrapper`, 100 steps": on_hierarchy(
            lambda h: step_env(hq.OptionWrapper(hq.to_gymnasium(h.mdp), h.get_options(level=1)), 100)
        ),
        "`learn`, 2 steps per state": lambda: partial(hq.learn, hq.to_gymnasium(inputs.taxi), 2000 * factor),
        "`compare_subgoals`, 400 states": lambda: partial(
            hq.compare_subgoals, hq.domains.rooms(inputs.scale_length(4))
        ),
        "five views of level 1 as SVG": on_hierarchy(lambda h: draw_views(h.levels[0], level_views)),
        "level 1 as PDF, PNG and TikZ": on_hierarchy(
            lambda h: [draw_views(h.levels[0], ["graph"], file_format) for file_format in ("pdf", "png", "tex")]
        ),
        "a map and its DAG as SVG": on_hierarchy(lambda h: draw_views(h, ["map", "dag"]), "map"),
        "an episode as GIF": on_hierarchy(lambda h: draw_views(h.run(inputs.start_state), ["animation"], "gif")),
        "notebook: model, hierarchy, level 1": on_hierarchy(lambda h: display_all(h.mdp, h, h.levels[0])),
        "notebook: the same of a map": on_hierarchy(lambda h: display_all(h.mdp, h, h.levels[0]), "map"),
        "notebook: four explanations": on_hierarchy(lambda h: display_all(*explain_all(h))),
        "editor: open a map": lambda: partial(viz.edit_model, inputs.map),
        "editor: paint a cell": on_editor(
            "map", lambda editor, flags: editor.paint_cells([(1, 1)], "wall" if next(flags) else "floor")
        ),
        "editor: a wall of Taxi": on_editor("taxi", lambda editor, flags: editor.set_wall((0, 0), (0, 1), next(flags))),
        "`hexq show` CSV": on_command("show"),
        "`hexq show` flat CSV": on_command("show", model="flat_table_path"),
        "`hexq explain`": on_command("explain", "taxi=0", "pickup"),
        "`hexq export`": on_command("export", "-o", directory / "export", model="saved_path"),
        "`hexq explore`": on_command("explore", "-o", directory / "page.html", model="saved_path"),
        "`hexq slides`, PowerPoint": on_command("slides", "-o", directory / "slides.pptx", model="saved_path"),
        "`hexq slides`, PDF": on_command("slides", "-o", directory / "slides.pdf", model="saved_path"),
        "`hexq homework create`, 30 students": lambda: create_homework,
        "`hexq homework grade`, 30 students": prepare_grading,
    }


def measure_features():
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        job_tables = [
            make_feature_jobs(FeatureInputs(Path(small), 1)),
            make_feature_jobs(FeatureInputs(Path(large), 10)),
        ]

        def iter_rows():
            for name in job_tables[0]:
                seconds = [measure_time(jobs[name](), 3, 2)[0] for jobs in job_tables]
                yield [name, *map(format_duration, seconds), f"{seconds[1] / seconds[0]:.1f}x"]

        return format_table(["job", "1,000 states", "10 times the size", "growth"], iter_rows())
