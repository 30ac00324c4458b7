"""What a step reports to GitHub Actions: outputs, a job summary and annotations."""

import pytest
from support.history import History, day


@pytest.mark.parametrize("command", ["gate", "sync"])
def test_outputs_summary_and_annotations(project, command):
    history = History(20, targets=[f"t{n}" for n in range(15)])
    for n in range(14):
        history.crash(2, f"t{n}", function=f"f{n}", message="100% ##[error]x <b>")
    history.crash(2, "t14", "memory", function="copy_cell", data=b"an input of its own")
    repo = project(history)
    output, summary = repo.outside("output", ""), repo.outside("summary", "")
    repo.env |= {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(output), "GITHUB_STEP_SUMMARY": str(summary)}
    ran = repo.run(command, code=int(command == "gate"))
    assert output.read_text() == "met=false\nclean-nights=0\nearliest=\nblocking=15\n"
    assert "stopped by 15 findings" in summary.read_text()
    annotations = [line for line in ran.out.splitlines() if line.startswith("::")]
    assert len(annotations) == 10 and "100%25" in annotations[-1]
    assert "##[" not in ran.text and "copy_cell" not in ran.text + summary.read_text()


def test_outputs_of_a_passing_gate_with_json_alone_on_stdout(project):
    repo = project(History(30, last=2))
    output = repo.outside("output", "")
    repo.env |= {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(output)}
    ran = repo.run("gate", "--json")
    assert ran.out.startswith("{") and "::warning title=fuzz-ledger::csv, json: stalled" in ran.err
    assert output.read_text() == f"met=true\nclean-nights=29\nearliest={day(2)}\nblocking=0\n"
