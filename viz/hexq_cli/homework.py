"""Create a different problem set for each student, or grade their answer files."""

import argparse
from pathlib import Path

lazy from hexq_graph.utils.formatting import format_count
lazy from hexq_viz.homework.create import KEY_DIRECTORY, STUDENT_DIRECTORY, create_homework
lazy from hexq_viz.homework.grade import REPORT_FILE, grade_homework


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    description = "Write each student's PDF and page, and the key. Run it again with a longer list to add students."
    create = actions.add_parser("create", help="write the sheets and the key", description=description)
    create.add_argument("students", metavar="CLASS", help="a class list in CSV or xlsx format, or a number of students")
    create.add_argument("-o", "--output", metavar="DIR", default="homework", help="by default, %(default)s")
    create.add_argument(
        "--topics", help="any of exits, regions, sub-mdps, values and order, comma-separated; by default, all"
    )
    create.add_argument("--difficulty", type=str.lower, help="easy, medium or hard; by default, medium")
    create.add_argument("--seed", help="any number or text, to keep secret; by default, a random one")
    create.add_argument("--title", help="the heading of every sheet")

    description = "Write the grade table, a feedback page for each student, and a report on the class."
    grade = actions.add_parser("grade", help="grade the answer files", description=description)
    grade.add_argument("submissions", metavar="SUBMISSIONS", help="a directory or zip of answer files")
    grade.add_argument("--key", metavar="DIR", default="homework", help="the output of create; by default, %(default)s")
    grade.add_argument("-o", "--output", metavar="DIR", default="grades", help="by default, %(default)s")


def run_command(args: argparse.Namespace) -> None:
    if args.action == "grade":
        print(grade_homework(args.submissions, args.key, args.output))
        print(f"Wrote the grades and feedback to {args.output}. Start with {Path(args.output, REPORT_FILE)}")
        return
    students = int(args.students) if args.students.isdecimal() else args.students
    key = create_homework(
        students, args.output, topics=args.topics, difficulty=args.difficulty, seed=args.seed, title=args.title
    )
    print(f"Wrote sheets for {format_count(len(key.sheets), 'student')} ({key.difficulty}: {', '.join(key.topics)}).")
    print(f"Hand out the files in {Path(args.output, STUDENT_DIRECTORY)}.")
    print(f"Keep {Path(args.output, KEY_DIRECTORY)} private: it has the solutions, and grading needs it.")
