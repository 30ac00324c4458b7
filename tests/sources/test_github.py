"""The client, and sync against a GitHub that misbehaves. Nothing is lost, and nothing passes."""

import io
import os
import zipfile

import pytest
from support.history import History, clean, crashed, input_name, job
from support.world import zipped

from ledger.sources.github import client, host

DATA = b"a,\x00\r\n"


def with_a_crash(nights=4, **details):
    history = History(nights)
    history.crash(2, **details)
    history.nights[2].artifacts["fuzz-artifacts-csv"] = {f"csv/{input_name(DATA)}": DATA}
    return history


def ledger_files(repo):
    return {name: content for name, content in repo.files().items() if name.startswith("findings/")}


@pytest.mark.parametrize("kind", [500, 502, "drop", "truncate", "secondary", "primary"])
def test_passing_faults_change_nothing(project, kind):
    history = with_a_crash(inline=False)
    calm, stormy = project(history), project(history)
    for pattern in (
        "/runs\\?",
        "/jobs",
        "GET /repos.*/logs",
        "/zip",
        *(["/download/"] if kind not in ("secondary", "primary") else []),
    ):
        stormy.hub.fail(pattern, kind)
    calm.run("sync")
    stormy.run("sync")
    assert ledger_files(stormy) == ledger_files(calm)
    assert not any(fault.times for fault in stormy.hub.faults)


@pytest.mark.parametrize(
    ("pattern", "kind"), [("/download/.*/attempts", "corrupt"), ("/download/", 403), ("attempts/1/logs", 404)]
)
def test_bad_archive_or_expired_link_falls_back(project, pattern, kind):
    repo = project(with_a_crash())
    repo.hub.fail(pattern, kind, 4)
    assert repo.synced().kinds == ["panic"]


def test_run_that_cannot_be_read_keeps_every_gate_shut_until_it_is(project):
    history = with_a_crash(30)
    calm, repo = project(history), project(history)
    repo.hub.fail(f"{history.nights[2].id}/attempts/1/jobs", 503, 10)
    assert "incomplete" in repo.run("sync", code=3).err
    repo.clone().run("gate", "--offline", code=3)
    repo.run("gate", code=3)
    assert repo.synced().states == calm.synced().states == ["open"]
    assert ledger_files(repo) == ledger_files(calm)


def test_run_that_is_deleted_while_unread_is_lost_and_one_never_served_can_be_accepted(project):
    history = History(31)
    repo = project(history)
    repo.hub.fail(f"({history.nights[9].id}|{history.nights[5].id})/attempts/1/jobs", 503, 99)
    repo.run("sync", code=3)
    repo.run("accept", "--run", history.nights[5].id, "--reason", "Looked at by hand.")
    history.delete(9)
    assert "deleted" in repo.run("gate", code=3).out
    repo.run("accept", "--reason", "Gone.")
    repo.run("gate")


def test_log_and_input_that_were_not_there_are_fetched_next_time(project):
    history = with_a_crash(inline=False)
    late = history.put(3, job("json"))
    late.has_log = False
    repo = project(history)
    repo.hub.fail("/zip", 404)
    repo.run("sync")
    before = repo.files()
    assert DATA not in before.values()
    late.has_log = True
    repo.run("sync")
    assert before.items() < repo.files().items()
    assert DATA in repo.files().values()
    assert repo.close("--as", "wontfix", "--reason", "No.").nights["json"] == 4


@pytest.mark.parametrize("artifacts", [{}, {"fuzz-artifacts-csv": DATA}, {"all": {"renamed.bin": DATA, "other": b"x"}}])
def test_input_comes_from_the_artifact_or_else_the_log(project, artifacts):
    history = with_a_crash(inline=not artifacts)
    history.nights[2].artifacts = artifacts
    repo = project(history)
    assert (repo.root / repo.json("show", repo.synced().ids[0])["input"]).read_bytes() == DATA


def test_backfill_beyond_the_rate_limit_saves_what_it_read_and_resumes(project):
    history = History(60)
    repo = project(history)
    repo.hub.budget = 70
    assert "again after" in repo.run("sync", code=3).err
    read = sum("evidence/runs" in name for name in repo.files())
    assert read > 15
    repo.clone().run("gate", "--offline", code=3)
    repo.hub.budget = 2 * (60 - read) + 6
    assert repo.synced().clock == ("met", 60)


@pytest.mark.parametrize("change", ["added", "deleted"])
def test_pages_that_shift_mid_listing_skip_no_run(project, change):
    history = History(4)
    history.crash(3)
    pulls = [history.run(1, [], hour=3, event="pull_request") for _ in range(98)]
    repo = project(history)

    def shift(line):
        if "page=2" in line and len(pulls) == 98:
            history.world.runs.remove(pulls.pop()) if change == "deleted" else pulls.append(
                history.run(0, [], event="pull_request")
            )

    repo.hub.before = shift
    assert repo.synced().states == ["open"]
    assert len(pulls) != 98


def test_later_sync_lists_only_the_rerun_window_and_reads_nothing_again(project):
    repo = project(History(130, targets=["csv"]))
    repo.hub.latency = 0.005
    repo.run("sync")
    assert 1 < repo.hub.most_at_once <= 10
    clone = repo.clone()
    repo.hub.requests.clear()
    clone.run("gate")
    assert len(repo.hub.requests) <= 4
    assert not [line for line in repo.hub.requests if "/attempts/" in line or "page=2" in line]


def test_more_jobs_than_a_page_holds(project):
    history = History(1, targets=[f"t{n}" for n in range(130)])
    assert len(project(history).synced().nights) == 130


def test_renamed_repository_and_enterprise_prefix(project):
    repo = project(History(2, renamed=True))
    repo.env["GITHUB_API_URL"] += "/api/v3"
    assert repo.synced().clock == ("running", 2)


def test_server_that_never_answers(project, monkeypatch):
    repo = project(History(30))
    repo.run("sync")
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.1)
    repo.hub.fail("", "hang", 99)
    assert "no answer in time" in repo.run("gate", code=3).out


def test_token_is_never_stored_and_netrc_is_ignored(project):
    repo = project(with_a_crash())
    repo.write("../.netrc", "machine 127.0.0.1 login someone password else\n").chmod(0o600)
    repo.run("sync")
    assert not [
        path for path in repo.root.rglob("*") if path.is_file() and repo.env["GH_TOKEN"].encode() in path.read_bytes()
    ]


def test_missing_or_refused_token_and_wrong_repository(project):
    repo = project(History(1))
    gh = repo.outside("bin/gh", "#!/bin/sh\nexit 1\n")
    gh.chmod(0o755)
    token, repo.env["PATH"] = repo.env.pop("GH_TOKEN"), f"{gh.parent}{os.pathsep}{repo.env['PATH']}"
    repo.refuses("sync", code=3, says=("No GitHub token", "GH_TOKEN"))
    gh.write_text("#!/bin/sh\necho revoked\n")
    repo.refuses("sync", code=3, says="refused the token")
    gh.write_text(f"#!/bin/sh\necho {token}\n")
    repo.run("sync")
    repo.refuses("init", "--repo", "example/other", code=3, says="no repository example/other")
    repo.write("findings/ledger.toml", 'repo = "example/other"\nworkflows = "fuzz.yml"\n')
    repo.refuses("sync", code=3, says="no repository example/other")


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("", "https://api.github.com"),
        ("git.example", "https://git.example/api/v3"),
        ("a.ghe.com", "https://api.a.ghe.com"),
    ],
)
def test_host_comes_from_the_environment(monkeypatch, name, url):
    monkeypatch.delenv("GITHUB_API_URL", raising=False)
    monkeypatch.setenv("GH_HOST", name)
    assert (host.api_url(), host.web_host()) == (url, name or "github.com")


def test_hostile_archives_write_nothing_outside_and_prove_nothing(project, tmp_path):
    history = with_a_crash(inline=False)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        link = zipfile.ZipInfo(input_name(DATA))
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "../../findings/ledger.toml")
        archive.writestr(f"../../escaped/{input_name(DATA)}", DATA)
        archive.writestr(str(tmp_path / "escaped"), DATA)
    history.nights[2].artifacts = {"crashes": buffer.getvalue()}
    history.put(3, job("csv")).has_log = False
    history.nights[3].archive = zipped({"0_fuzz csv.txt": clean("csv").encode() + bytes(140 << 20)})
    repo = project(history)
    assert (repo.root / repo.json("show", repo.synced().ids[0])["input"]).read_bytes() == DATA
    assert repo.close("--as", "wontfix", "--reason", "No.").nights["csv"] == 2
    assert not list(tmp_path.rglob("escaped"))


def test_target_names_are_never_file_names(project):
    names = ["CSV", "csv", "con", "..", "a:b*c"]
    history = History(1, targets=())
    for index, name in enumerate(names):
        history.put(1, job(name, crashed(name, function=f"f{index}"), "failure"))
    repo = project(history)
    assert sorted(finding["targets"][0] for finding in repo.synced()["findings"]) == sorted(names)
    repo.run("close", *repo.status().ids, "--as", "wontfix", "--reason", "No.")
    for name in names:
        repo.run("retire", name, "--reason", "No.")
    written = [name.lower() for name in repo.files()]
    assert len(set(written)) == len(written)
    assert repo.clone().status().nights == {}


def test_reread_changes_nothing_when_there_is_nothing_new(project):
    history = with_a_crash()
    repo = project(history)
    repo.run("sync")
    before = repo.files()
    repo.run("sync", "--reread")
    assert repo.files() == before
    history.nights[2].expired = True
    repo.set('branches = ["release"]')
    assert repo.synced().states == ["open"]


def test_warnings_come_before_the_streak_is_lost(project):
    status = project(History(30, last=3, state="disabled_inactivity", retention=14)).synced()
    assert status.clock == ("met", 28)
    for words, warning in zip(("disabled", "14 days", "2 more will reset"), status["warnings"], strict=True):
        assert words in warning
