"""Learn a model's hierarchy from experience, compare it with other learners, and write the curves."""

import argparse
from pathlib import Path
from typing import Any

lazy from joblib import parallel_config

from hexq_cli import model_argument, startup
lazy import hexq_graph as hq
lazy from hexq_graph.learning.registry import select_settings
lazy from hexq_viz.exporting import manifest
lazy from hexq_viz.registry import draw
lazy from hexq_viz.theme import get_theme

_SETTING_HELP = {
    "rate": "the learning rate",
    "epsilon": "the probability of a random action in the first episode",
    "decay": "the factor applied to epsilon after each episode",
    "initial": "the initial value of each action",
}
_CURVE_OPTIONS: dict[str, dict[str, Any]] = {
    "steps": {"measure": "steps"},
    "reward": {"measure": "reward"},
    "seconds": {"measure": "seconds"},
    "cumulative": {"cumulative": True},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add_option(flags: str, default: object, description: str, **options: Any) -> None:
        parser.add_argument(*flags.split(), default=default, help=f"{description}; by default, %(default)s", **options)

    add_option("-o --output", "learning", "the output directory", metavar="DIR")
    add_option("--against", "q-learning", f"any of {', '.join(hq.LEARNERS)}", metavar="A,B")
    add_option("--exploration", "directed", "random is the published method", choices=["directed", "random"])
    add_option("--trials", 10, "the number of trials per learner", metavar="N", type=int)
    add_option("--episodes", 500, "the number of episodes per trial", metavar="N", type=int)
    limit_help = "the step limit of an episode; by default, 10000, or 10 / (1 - discount) for a continuing task"
    parser.add_argument("--episode-limit", metavar="N", type=int, help=limit_help)
    add_option("--seed", 0, "the seed of the first trial", metavar="N", type=int)
    add_option("--jobs", -1, "the number of parallel trials, or -1 for one per core", metavar="N", type=int)
    defaults = vars(hq.Settings())
    for name, description in _SETTING_HELP.items():
        # The parser's default stays None: a learner may have its own default, and rejects settings that it ignores.
        parser.add_argument(f"--{name}", metavar="X", type=float, help=f"{description}; by default, {defaults[name]:g}")
    add_option("--format", "svg", "the format of the figures", choices=["svg", "pdf", "png"])
    parser.add_argument("--theme", default="default", help="default, or thesis for black and white")


def run_command(args: argparse.Namespace) -> None:
    env, theme, output_directory = model_argument.load_model(args), get_theme(args.theme), Path(args.output)
    learner = "hexq" if args.exploration == "directed" else "hexq-random"
    baselines = [name.strip().lower() for name in args.against.split(",") if name.strip()]
    settings = {name: value for name in _SETTING_HELP if (value := getattr(args, name)) is not None}
    common_options = {"order": args.order, "seed": args.seed, "discount": args.discount}
    trial_options = {name: getattr(args, name) for name in ("trials", "episodes", "episode_limit", "jobs")}
    filenames = {name: f"{name}.{args.format}" for name in (*_CURVE_OPTIONS, "growth", "exits", "dag")}
    manifest.check_overwrite_allowed(output_directory, ["episodes.csv", "hierarchy.txt", *filenames.values()])

    def save_figure(name: str, subject: object, view: str, **options: Any) -> None:
        content = draw(subject, view, theme=theme, **options).render(args.format)
        manifest.write_tracked_files(output_directory, {filenames[name]: content})

    with parallel_config(backend="loky", initializer=_initialize_worker):
        results = hq.run_trials(env, [learner, *baselines], **trial_options, **common_options, **settings)
    print(_format_report(results, learner), flush=True)
    if results.scores:
        manifest.write_tracked_files(output_directory, {"episodes.csv": results.csv().encode()})
        for name, options in _CURVE_OPTIONS.items():
            save_figure(name, results, "curves", **options)
    if results.interrupted:
        if results.scores:
            print(f"\nWrote the finished trials to {output_directory}")
        raise KeyboardInterrupt

    step_count = int(results.table(learner)[0].sum())
    run_options: dict[str, Any] = common_options | select_settings(learner, settings)
    run = hq.learn(env, step_count, exploration=args.exploration, **run_options)
    manifest.write_tracked_files(output_directory, {"hierarchy.txt": f"{run}\n".encode()})
    save_figure("growth", run, "growth")
    save_figure("exits", run, "exits")
    save_figure("dag", run.hierarchy, "dag")
    print(f"\nWrote episodes.csv, the curves and a hierarchy to {output_directory}. Start with {filenames['steps']}")


def _initialize_worker() -> None:
    startup.configure_garbage_collector()
    startup.import_sparse_graphs()


def _format_report(results: hq.Trials, learner: str) -> str:
    """Return the table of results, and a comparison of `learner` with each baseline."""
    lines = [str(results), ""]
    for baseline in results.scores if learner in results.scores else ():
        if baseline == learner:
            continue
        if any(scores[:, :, -1].any() for scores in results.scores.values()):
            episode = results.break_even(learner, baseline)
            outcome = f"is ahead of {baseline} from episode {episode} on" if episode else f"ends behind {baseline}"
            lines.append(f"In total steps, {learner} {outcome}.")
        else:  # All episodes of a continuing task have the same length.
            reward, baseline_reward = (results.table(name, "reward").mean() for name in (learner, baseline))
            lines.append(f"Per episode, {learner} earns {reward:,.1f}, {baseline} {baseline_reward:,.1f}.")
    return "\n".join(lines).rstrip()
