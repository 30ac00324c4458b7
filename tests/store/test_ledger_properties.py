"""Properties of the ledger, on seeded random histories and orders of commands."""

import base64
import random
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.history import History, clean, crashed, job, started
from support.hub import serving
from support.repo import Repo
from support.world import commit_id

from ledger.model.decisions import Decision, FindingFile
from ledger.store import finding_file

TEXT = st.lists(
    st.sampled_from([*"`*_[]()<>{}|\\#!&~$@-+=.:\"' \n\r\t\x1b\u202ea1\u00e9", "```", "+++", "\n+++\n"]), max_size=20
).map("".join)


@contextmanager
def hosted(history):
    with tempfile.TemporaryDirectory() as home, serving(history.world) as hub:
        yield Repo.create(Path(home, "a"), hub)


def unsealed_files(repo):
    return {name: content for name, content in repo.files().items() if not name.endswith(".age")}


@settings(max_examples=6)
@given(st.lists(st.sampled_from(["clean", "csv", "json", "timeout", "memory"]), min_size=3, max_size=6), st.randoms())
def test_order_and_batching_of_syncs_do_not_matter(nights, chance):
    history = History(len(nights))
    for ago, what in enumerate(nights, 1):
        if what in history.targets:
            history.crash(ago, what, function=what)
        elif what != "clean":
            history.crash(ago, "csv", what, function=what)
    runs = history.world.runs
    with hosted(history) as at_once:
        piecemeal = at_once.clone()
        expected = at_once.synced()
        chance.shuffle(runs)
        for count in sorted({chance.randint(1, len(runs)), chance.randint(1, len(runs)), len(runs)}):
            history.world.runs = runs[:count]
            piecemeal.run("sync")
        assert (piecemeal.status(), unsealed_files(piecemeal)) == (expected, unsealed_files(at_once))


def rows(repo):
    repo.run("status")
    with closing(sqlite3.connect(repo.root / "findings/.cache/ledger.db")) as database:
        tables = ("run", "result", "night", "target", "sighting", "finding", "decision")
        return {table: sorted(database.execute(f"SELECT * FROM {table}"), key=repr) for table in tables}


def any_job(chance):
    target = chance.choice(["csv", "json", "yaml"])
    crash = crashed(target, function=chance.choice("abc"), inline=chance.random() < 0.3)
    late_crash = started(target, progress=290) + crash.rpartition("CopyPart-\n")[2]
    output = chance.choice([crash, late_crash, clean(target, 40), "error: could not compile `widget`\n"])
    return job(target, output, "success" if "Done" in output else "failure")


def any_decision(chance, repo, today):
    status = repo.status()
    name, other = (chance.choice(status.ids or ["none"]) for _ in range(2))
    target = chance.choice(["csv", "json", "yaml"])
    runs = [run for finding in status["findings"] if finding["id"] == name for run in finding["runs"]]
    return chance.choice(
        [
            *[("close", name, "--fix", commit_id(chance.randint(today, today + 4)))] * 3,
            ("close", name, "--as", "wontfix", "--reason", "No."),
            ("close", name, "--duplicate-of", other),
            ("reopen", name),
            ("split", name, "--run", chance.choice(runs or [0])),
            ("record", "--target", target, "--kind", "panic", "--title", "By hand"),
            ("retire", target, *chance.choice([("--undo",), ("--reason", "No.")])),
            ("rename", "yaml", "toml"),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_rows_kept_up_step_by_step_are_those_of_a_fresh_build(seed):
    chance = random.Random(seed)
    history = History(30, last=25)
    with hosted(history) as repo:
        for today in range(24, 0, -3):
            history.add(today, today - 1, today - 2)
            history.put(today - chance.randint(0, 2), any_job(chance))
            history.nights[chance.choice(list(history.nights))].attempts.append([any_job(chance)])
            repo.run(chance.choice(["sync", "sync", "gate"]), code=None)
            for _ in range(2):
                repo.run(*any_decision(chance, repo, today), code=None)
            fresh = Repo(shutil.copytree(repo.root, repo.root.with_name(f"copy{today}")), repo.hub)
            kept_up = rows(repo)
            # This one also judges every fix by all nights, and not first by those around it.
            with mock.patch("ledger.store.judging.likely_proof", return_value=None):
                assert kept_up == rows(fresh)


class Secrets:
    """Crashes whose function and input are words that nothing else has."""

    def __init__(self, chance):
        self.chance = chance
        self.restricted = set()

    def crash(self):
        """Bugs share inputs, and a bug always has the same kind."""
        bug = self.chance.randint(0, 3)
        kind = "memory" if bug < 2 else "panic"
        data = f"zqinput{self.chance.randint(0, 3)}".encode()
        return {"kind": kind, "function": f"zqfunction{bug}", "data": data}

    def learn(self, repo):
        """By what a maintainer with the key is shown."""
        ci = repo.env.pop("GITHUB_ACTIONS")
        self.restricted = set()
        for finding in repo.status()["findings"]:
            if finding["restricted"]:
                shown = repo.json("show", finding["id"])
                text = f"{shown['title']} {shown['excerpt']} {shown['history']}"
                self.restricted |= {f"zqreason{finding['id']}".encode()} & {word.encode() for word in text.split("'")}
                self.restricted |= {word.encode() for word in ("zqfunction0", "zqfunction1") if word in text}
                for path in repo.root.glob("findings/.private/inputs/*"):
                    if path.name in {each["key"] for each in shown["sightings"]}:
                        self.restricted |= {path.read_bytes(), base64.b64encode(path.read_bytes())}
        repo.env["GITHUB_ACTIONS"] = ci


def change_a_kind(chance, repo):
    for path in chance.sample(paths := sorted(repo.root.glob("findings/*.md")), min(len(paths), 1)):
        swapped = ('"panic"', '"memory"') if chance.random() < 0.7 else ('"memory"', '"panic"')
        path.write_text(path.read_text().replace(*swapped))
    return ("render",)


def any_step(chance, repo, history, secrets):
    findings = repo.status()["findings"] or [{"id": "none", "runs": []}]
    finding = chance.choice(findings)
    name = finding["id"]
    what = chance.choice(["sync", "sync", "record", "merge", "split", "close", "reopen", "kind"])
    if what == "sync":
        ago = min(history.nights) - 1
        history.add(ago)
        history.crash(ago, **secrets.crash())
        return ("sync",)
    if what == "record":
        return ("record", "--target", "json", "--log", repo.outside("log", crashed("json", **secrets.crash())))
    if what == "kind":
        return change_a_kind(chance, repo)
    return {
        "merge": ("close", name, "--duplicate-of", chance.choice(findings)["id"]),
        "split": ("split", name, "--run", chance.choice(finding["runs"] or [0])),
        "close": ("close", name, "--as", "wontfix", "--reason", f"'zqreason{name}'"),
        "reopen": ("reopen", name),
    }[what]


@pytest.mark.parametrize("seed", range(6))
def test_no_order_of_commands_puts_a_restricted_byte_in_git_or_in_cis_output(seed):
    chance = random.Random(seed)
    history = History(20, last=20)
    secrets = Secrets(chance)
    ever = set()
    with hosted(history) as repo:
        summary = repo.outside("summary.md", "")
        repo.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
        for _ in range(12):
            summary.write_text("")
            said = repo.run(*any_step(chance, repo, history, secrets), code=None).text
            said += repo.run("render").text + repo.run("list").text + repo.run("report", "--out", "site").text
            said += "".join(repo.run("show", name).text for name in repo.status().ids)
            secrets.learn(repo)
            public = b"".join([said.encode(), summary.read_bytes(), *unsealed_files(repo).values()])
            assert not [secret for secret in {*secrets.restricted, b"zqfunction0", b"zqfunction1"} if secret in public]
            ever |= secrets.restricted
    assert ever


@given(TEXT, TEXT, st.lists(TEXT, min_size=1, max_size=3))
def test_finding_file_round_trips(title, reason, targets):
    file = FindingFile(targets=tuple(targets), title=title)
    decided = file.with_decision(Decision(action="wontfix", reason=reason))
    content = finding_file.update(finding_file.update(None, file, "Notes."), decided)
    assert finding_file.parse(content.decode(), "file") == (decided, "Notes.")
