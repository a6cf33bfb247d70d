import json
import zipfile
from itertools import product

import msgspec
import networkx as nx
import pytest

import hexq_graph as hq
from hexq_graph.homework import parallel
from hexq_graph.homework.class_list import load_students
from hexq_graph.homework.generation import DIFFICULTIES, add_students, create_key, solve_problem
from hexq_graph.homework.questions import mark_question, solve_question
from hexq_graph.homework.results import grade_class
from hexq_graph.homework.schema import ANSWER_FORMAT, KEY_FORMAT, Key, Student, decode_file

NAMES = ["Ada Lovelace", "Ann Lee", "Mary Ann Lee", "Zoë Ng"]


def build_key(students, **settings):
    key = create_key(seed=7, **settings)
    add_students(key, load_students(students))
    return decode_file(msgspec.json.encode(key), KEY_FORMAT, Key)


def encode_answers(sheet, is_correct=True, **overrides):
    answers = {}
    for problem in sheet.problems:
        hierarchy = solve_problem(problem)
        for index, question in enumerate(problem.questions):
            cells = solve_question(hierarchy, question).cells
            answers[problem.get_question_id(index)] = cells if is_correct else [""] * len(cells)
    header = {"format": ANSWER_FORMAT, "version": 1, "sheet": sheet.id, "student": sheet.student.id}
    return json.dumps(header | {"saved": "2030-01-01T10:00:00.000Z", "answers": answers} | overrides)


@pytest.fixture(scope="module", params=DIFFICULTIES)
def problems_by_topic(request):
    key = build_key(3, difficulty=request.param)
    columns = zip(*(sheet.problems for sheet in key.sheets))
    return {problems[0].topic: [(problem, solve_problem(problem)) for problem in problems] for problems in columns}


@pytest.fixture(scope="module")
def key():
    return build_key(NAMES, topics="regions", difficulty="easy")


def test_models_differ_and_have_equal_counts(problems_by_topic):
    def count_level(level):
        steps = [(step.kind, len(step.pairs)) for step in level.trace]
        return len(level.states), len(level.exits), len(level.sccs), sorted(steps)

    for problems in problems_by_topic.values():
        assert len({repr(problem.model) for problem, _ in problems}) == 3
        assert len({repr(list(map(count_level, hierarchy.levels))) for _, hierarchy in problems}) == 1


@pytest.mark.parametrize(
    ("difficulty", "expected_id"), [("easy", "74d68edf1b5a"), ("medium", "23b404c31af5"), ("hard", "d41c6b571fe7")]
)
def test_seed_gives_the_problems_of_earlier_releases(difficulty, expected_id):
    assert build_key(1, difficulty=difficulty).sheets[0].id == expected_id


@pytest.mark.slow
def test_processes_generate_the_same_key(monkeypatch):
    expected = build_key(4, topics="order")
    monkeypatch.setattr(parallel, "MIN_STUDENTS_PER_PROCESS", 2)
    assert build_key(4, topics="order") == expected


def test_concepts_are_present(problems_by_topic):
    for _, hierarchy in problems_by_topic["exits"]:
        reasons = {tuple(reason.kind for reason in pair.reasons) for pair in hierarchy.levels[0].exits}
        assert reasons == set(zip(["context", "ends", "transition", "reward", "availability", "leaves"]))
    for _, hierarchy in problems_by_topic["regions"]:
        assert {step.rule for step in hierarchy.levels[0].trace} == {None, "no other exit", "no other entry"}
    for _, hierarchy in problems_by_topic["sub-mdps"]:
        assert sorted(len(sub_mdp.exits) for sub_mdp in hierarchy.levels[0].sub_mdps) == [1, 1, 2, 2]


def test_terms_equal_distances_on_the_map(problems_by_topic):
    for problem, hierarchy in problems_by_topic["values"]:
        cells, state = dict(problem.model.cells["taxi"]), problem.questions[0].state
        grid = nx.grid_2d_graph(*(index + 1 for index in max(cells.values())))
        grid.remove_edges_from(problem.model.walls)
        taxi, passenger, destination = (cells[cell] for cell in state.values())
        move = hierarchy.mdp.outcomes(state, "north")[0].reward
        first, second = (nx.shortest_path_length(grid, passenger, cell) for cell in (taxi, destination))
        terms = list(map(float, solve_question(hierarchy, problem.questions[0]).cells))
        assert terms[:2] == [first * move, (second + 1) * move]
        assert f"gives {terms[2]:g} and ends" in problem.paragraphs[1]


def test_change_rates_equal_enumeration(problems_by_topic):
    problem, hierarchy = problems_by_topic["order"][0]
    mdp, rates = hierarchy.mdp, dict.fromkeys(problem.model.variables, 0)
    for *values, action in product(*mdp.variables.values(), mdp.actions):
        for outcome in mdp.outcomes(state := dict(zip(mdp.variables, values)), action):
            for name, value in outcome.changes.items():
                rates[name] += 100 * outcome.probability * (value != state[name]) / hierarchy.flat_storage
    assert mark_question(hierarchy, problem.questions[0], [f"{rate:.1f} %" for rate in rates.values()])
    order = sorted(rates, key=rates.get, reverse=True)
    assert mark_question(hierarchy, problem.questions[1], [name.upper() for name in order])


def test_solution_scores_one_and_blank_answer_scores_zero(problems_by_topic):
    for (problem, hierarchy), *_ in problems_by_topic.values():
        for question in problem.questions:
            assert mark_question(hierarchy, question, solve_question(hierarchy, question).cells).score == 1
            assert mark_question(hierarchy, question, [""] * question.cell_count).score == 0
            score = mark_question(hierarchy, question, ["=?"] * question.cell_count).score
            assert score == 0 or (question.kind in ("components", "regions") and score <= 0.5)


def test_problems_depend_on_neither_other_students_nor_other_topics(key):
    other_key = build_key(["New Student", *NAMES[::-2]], topics="order,regions", difficulty="easy")
    assert [sheet.problems[0] for sheet in other_key.sheets[1:]] == [sheet.problems[0] for sheet in key.sheets[::-2]]


def test_existing_key_keeps_its_settings(key):
    assert create_key(previous=key) == key
    with pytest.raises(hq.ModelError, match="made with difficulty 'easy'"):
        create_key(difficulty="hard", previous=key)


@pytest.mark.parametrize(
    "text",
    [
        "Name,ID\nAda Lovelace,007\nZoë Ng,8\n",
        "Students\n\nSURNAME;First name;Email;Student ID\nLovelace;Ada;a@b.c;007\n;;;\nNg;Zoë;d@e.f;8",
        "Name,Surname,ID\nAda,Lovelace,007\nZoë Ng\0,Ng,8\n---\n",
        "Student\tID\n  Points Possible\t\nAda  Lovelace\t007\nZoë Ng\t8\n",
    ],
)
def test_class_list_is_read_as_saved(tmp_path, text):
    (path := tmp_path / "class.csv").write_text(text, "utf-8")
    assert load_students(path) == [Student("007", "Ada Lovelace"), Student("8", "Zoë Ng")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Name\nAnn\nBo\nann\n", "lines 2 and 4"),
        ("Ann,1\nBo,2\n", "no header"),
        ("Name,ID\n", "no students"),
        ("Name,ID\nAnn,1\nExported on Monday\n", "line 3 .* has no ID"),
    ],
)
def test_invalid_class_list_is_rejected(tmp_path, text, message):
    (path := tmp_path / "class.csv").write_text(text, "utf-8")
    with pytest.raises(hq.ModelError, match=message):
        load_students(path)


@pytest.mark.parametrize("is_zip", [False, True])
def test_invalid_files_are_reported_by_name(key, tmp_path, is_zip):
    ada, ann, mary, zoe = key.sheets
    files = {
        "Ada Lovelace_11_assignsubmission_file_/ada-lovelace.answers.json": encode_answers(ada),
        "Ada Lovelace_11_assignsubmission_file_/old.json": encode_answers(ada, False, saved="2029-01-01T10:00:00Z"),
        "leeann_12_345_ann-lee.answers-1.json": encode_answers(ann, False),
        "Mary Ann Lee_13_assignsubmission_file_/ann-lee.answers.json": encode_answers(ann),
        "ngzoe_14_1_truncated.json": encode_answers(zoe)[:-9],
        "big.json": " " * 100_001,
        "newer.json": encode_answers(zoe, version=2),
        "nested.json": '{"a":' + "[" * 90_000,
        "other.json": encode_answers(zoe).replace(zoe.id, "other"),
        "short.json": encode_answers(zoe, answers={}),
        "__MACOSX/._old.json": "",
    }
    path = tmp_path / ("all.zip" if is_zip else "all")
    if is_zip:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
    else:
        for name, text in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(text, "utf-8")
    results = grade_class(key, path)
    actual = [(grade.status, grade.score) for grade in results.grades]
    assert actual == [("graded", 1), ("graded", 0), ("someone else's", None), ("corrupt", None)]
    assert {issue.file_name.rpartition("/")[2]: issue.kind for issue in results.issues if issue.file_name} == {
        "old.json": "duplicate",
        "ann-lee.answers.json": "someone else's",
        "big.json": "oversized",
        "other.json": "unknown sheet",
        **dict.fromkeys(["ngzoe_14_1_truncated.json", "newer.json", "nested.json", "short.json"], "corrupt"),
    }
    assert [issue.sheet for issue in results.issues if issue.kind == "missing"] == [mary, zoe]


def test_common_mistakes_count_students(key, tmp_path):
    for sheet in key.sheets[:2]:
        answers = json.loads(encode_answers(sheet))["answers"]
        answers["regions-2"] = answers["regions-1"]  # the SCCs, without the joins
        (tmp_path / f"{sheet.stem}.answers.json").write_text(encode_answers(sheet, answers=answers))
    counts = dict(grade_class(key, tmp_path).common_mistakes)
    assert counts == {f'Did not apply the join rule "no other {end}" (Regions)': 2 for end in ("exit", "entry")}
