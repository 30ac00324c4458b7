"""`init`: the first settings, for each kind of team."""

import tomllib

import pytest
from support.history import History, job
from support.repo import Repo, workflow

FILE = ".github/workflows/fuzz.yml"
BY_HAND = (
    "on: {event}\njobs:\n  fuzz:\n    strategy: {{matrix: {{t: [csv, json]}}}}\n    steps:\n      - run: {command}\n"
)


def settings(repo):
    return tomllib.loads((repo.root / "findings/ledger.toml").read_text())


def unscheduled(event="workflow_dispatch", command="cargo fuzz run ${{ matrix.t }}"):
    return {FILE: BY_HAND.format(event=event, command=command)}


def test_nightly_team_gets_the_defaults_and_a_second_init_changes_nothing(project):
    repo = project(History(1))
    assert settings(repo).keys() == {"format", "repo", "workflows", "docs", "recipients"}
    before = repo.files()
    assert "Workflow: fuzz.yml (nightly)" in repo.run("init").out
    assert repo.files() == before


def test_monthly_schedule_is_written_as_weekly(project):
    repo = project(History(1), files={FILE: workflow("0 3 1 * *")})
    assert (settings(repo)["every"], settings(repo)["max_gap"]) == (7, 7)
    assert "runs only every 31 days" in repo.run("init").out


def test_team_with_no_schedule_gets_a_campaign(project):
    repo = project(History(0), files=unscheduled())
    assert settings(repo)["criteria"] == {"campaign": {"hours": 24, "targets": ["csv", "json"]}}
    assert [each["name"] for each in repo.json("gate", code=1)["criteria"]] == ["findings", "campaign"]
    assert 'nights_from = ["workflow_dispatch"]' in repo.run("init").out


def test_targets_come_from_the_source_where_no_command_names_them(project):
    sources = {
        "fuzz/fuzz_targets/csv.rs": "fuzz_target!(|data| {});\n",
        "wire_test.go": "func FuzzWire(f *testing.F) {}\n",
        "vendor/zlib_fuzzer.c": "int LLVMFuzzerTestOneInput() {}\n",
    }
    repo = project(History(0), files=unscheduled(command="cargo fuzz run $T") | sources)
    assert settings(repo)["criteria"]["campaign"]["targets"] == ["FuzzWire", "csv"]


@pytest.mark.parametrize("event", ["push", "workflow_dispatch"])
def test_team_that_fuzzes_regularly_without_a_schedule_keeps_its_clock(project, event):
    history = History(7)
    for run in history.nights.values():
        run.event = event
    repo = project(history, files=unscheduled(event))
    line = f'nights_from = ["{event}"]'
    assert line in repo.run("init").out
    repo.set(f"{line}\nweeks = 1")
    assert repo.synced().clock == ("met", 7)
    repo.run("gate")


def test_team_away_from_github_is_shown_both_ways(laptop):
    said = laptop.run("init").out
    assert 'nights_from = ["log"]' in said
    assert "[criteria.campaign]" in said
    assert "criteria" not in settings(laptop)


def test_workflow_is_added_even_if_it_was_ignored_or_only_github_has_it(project):
    repo = project(History(1, files={".github/workflows/deep.yml": workflow("0 3 * * 6")}))
    assert settings(repo)["workflows"] == ["fuzz.yml", "deep.yml"]
    repo.write(".github/workflows/late.yml", workflow())
    assert "Not listed, but seems to fuzz: late.yml" in repo.run("init").out
    repo.set('ignore_workflows = ["late.yml"]')
    assert "late.yml" not in repo.run("init").out
    repo.run("init", "--workflow", "late.yml")
    assert (settings(repo)["workflows"][-1], settings(repo)["ignore_workflows"]) == ("late.yml", [])


def test_renamed_workflow_is_read_to_its_end_and_the_gate_names_the_new_one(project):
    history = History(3, gone_workflows=("fuzz.yml",))
    repo = project(history)
    repo.git("mv", FILE, ".github/workflows/nightly.yml")
    history.run(0, [job("csv"), job("json")], hour=0, workflow="nightly.yml")
    assert "init --workflow nightly.yml" in repo.run("gate", code=None).text
    repo.run("init", "--workflow", "nightly.yml")
    assert repo.synced().nights == {"csv": 4, "json": 4}


@pytest.mark.parametrize(
    ("files", "page"),
    [
        ({"tests/fuzz/README.md": "# Fuzzing\n"}, "tests/fuzz/README.md"),
        ({"tests/fuzz/README.md": "", "FUZZING.md": ""}, "FUZZING.md"),
        ({"notes/bugs.md": "## Known findings\n", "FUZZING.md": ""}, "notes/bugs.md"),
        ({"site/fuzzing.md": "## Known findings\n", ".gitignore": "site/\n"}, "docs/fuzzing.md"),
        ({".gitignore": "docs/\n"}, "FUZZING.md"),
    ],
)
def test_docs_page(tmp_path, files, page):
    repo = Repo.create(tmp_path / "widget", files=files, init=False)
    repo.git("rm", "-qf", "--ignore-unmatch", "docs/fuzzing.md")
    repo.run("init")
    assert settings(repo)["docs"] == page


def test_options_for_the_workflows_need_ci(laptop):
    laptop.refuses("init", "--tags", "v*", says="--ci")


def test_status_says_when_weeks_0_keeps_nights_from_from_working(project):
    repo = project(History(0), files=unscheduled())
    repo.set('nights_from = ["workflow_dispatch"]')
    assert any("weeks = 0" in warning for warning in repo.synced()["warnings"])
