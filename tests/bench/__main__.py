"""Takes every command's processor time and peak memory. Arguments choose among: sizes, logs, rounds."""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support.history import History, clean, crashed, job, started
from support.hub import serving
from support.records import campaign_folder, round_lines
from support.repo import TEST, Repo
from support.world import zipped
from tabulate import tabulate

from bench.ledgers import ledger_of

SIZES = {"1 year, 20 targets, 20 findings": (365, 20, 20), "5 years, 20 targets, 1,000 findings": (1825, 20, 1000)}
# A small process of its own, since a child's peak memory starts from its parent's.
METER = """import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(used.ru_utime + used.ru_stime, peak, code)
"""


def measure(repo, arguments, times=3, before=lambda: None):
    """The median time and the highest peak. `arguments` may be a function of the round."""
    samples, env = [], {key: value for key, value in repo.env.items() if key != "PYTHONDONTWRITEBYTECODE"}
    for index in range(times):
        before()
        command = [
            sys.executable,
            "-c",
            METER,
            "fuzz-ledger",
            *map(str, arguments(index) if callable(arguments) else arguments),
        ]
        done = subprocess.run(command, cwd=repo.root, env=env, capture_output=True, text=True, check=True)
        seconds, peak, code = map(float, done.stdout.split())
        assert code in (0, 1), (command[3:], done.stderr)
        samples.append((seconds, peak))
    return statistics.median(seconds for seconds, _ in samples), max(peak for _, peak in samples)


def commands(history, repo):
    ids, cache, serial = repo.status().ids, repo.root / "findings/.cache", itertools.count()
    log = repo.outside("a.log", crashed())
    passing = repo.outside("passing.py", f"print({clean(seconds=1)!r})")
    crashing = repo.outside("crashing.py", f"print({crashed()!r}); raise SystemExit(1)")
    campaign = f"{sys.executable} {passing} {{seconds}}"
    repo.set(f'[commands]\ncampaign = "{campaign}"\nrepro = "{sys.executable} {crashing} {{input}}"')
    repo.commit()
    # New settings derive every row again, which is timed apart.
    repo.run("status")
    history.add(1)
    yield "sync, one new night", measure(repo, ["sync"], 1)
    yield "sync, no news", measure(repo, ["sync"])
    yield "status, rebuilding the database", measure(repo, ["status"], 3, (cache / "ledger.db").unlink)
    for plain in (
        "status",
        "status --json",
        "gate --offline",
        "list",
        "render --check",
        "rounds",
        "health",
        "gate --offline --receipt ../receipt.md",
        "issues --dry-run",
        "init",
        "--help",
    ):
        yield plain, measure(repo, plain.split())
    yield "status --at", measure(repo, ["status", "--at", history.nights[20].created.date()], 3)
    yield "show", measure(repo, ["show", ids[0]])
    yield "triage", measure(repo, ["triage", log])
    yield "report", measure(repo, ["report", "--out", "../site"], 3)
    yield "campaign, around the fuzzer", measure(repo, ["campaign", "--target", "a", "--seconds", "1"], 3)
    yield (
        "import, a campaign",
        measure(repo, lambda n: ["import", campaign_folder(repo, f"c{n}", "a" * 40, start=24 * n)], 3),
    )
    yield (
        "record",
        measure(
            repo,
            lambda n: ["record", "--target", f"new{n}", "--log", repo.outside("b.log", crashed(function=f"new{n}"))],
        ),
    )
    repo.write("src/lib.rs", "// The fix.\n")
    repo.commit()
    yield "close", measure(repo, lambda n: ["close", f"new{n}", "--fix", "HEAD", *TEST])
    yield (
        "render",
        measure(repo, ["render"], before=lambda: repo.run("record", "--target", "x", "--title", next(serial))),
    )
    yield "reopen", measure(repo, lambda n: ["reopen", f"new{n}"])
    yield "attach", measure(repo, lambda n: ["attach", f"new{n}", n])
    hidden = [name for name in repo.status().ids if name.startswith("x-")]
    yield "disclose", measure(repo, lambda n: ["disclose", hidden[n]])
    twice = [repo.json("record", "--target", "y", "--title", "a", "--date", f"2026-01-0{n}")["id"] for n in (1, 2)]
    yield "split", measure(repo, ["split", twice[0], "--run", repo.json("show", twice[0])["sightings"][1]["key"]], 1)
    yield "retire", measure(repo, lambda n: ["retire", f"parser_{n}", "--reason", "Gone."])
    yield "repro, around the fuzzer", measure(repo, lambda n: ["repro", f"new{n}"], 3)
    yield "rename", measure(repo, lambda n: ["rename", f"parser_1{n}", f"reader_{n}"], 1)
    yield "seal", measure(repo, ["seal"], 3)
    repo.set('nights_from = ["schedule", "log"]')
    repo.run("status")
    yield "night", measure(repo, lambda n: ["night", repo.outside("n.log", clean("parser_9", 600 + n))], 3)
    yield "demo", measure(repo, lambda n: ["demo", "--out", repo.root.with_name(f"demo{n}")], 3)


def sizes(home):
    print(tabulate(size_rows(home), ["Command", *SIZES, "Ratio"], tablefmt="github", disable_numparse=True))


def size_rows(home):
    with ExitStack() as stack:
        columns = []
        for index, (label, size) in enumerate(SIZES.items()):
            history, repo = stack.enter_context(ledger_of(home / f"size{index}/repo", *size))
            stored = sum(len(content) for name, content in repo.files().items() if name.startswith("findings/"))
            print(f"{label}: {stored / 1e6:.1f} MB under findings/")
            columns.append(commands(history, repo))
        # The sizes take turns, so that a busy moment of the machine falls on both.
        for (name, usual), (_, large) in zip(*columns, strict=True):
            figures = [f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in (usual, large)]
            print(name, *figures, sep="; ", file=sys.stderr)
            yield [f"`{name}`", *figures, f"{large[0] / usual[0]:.1f}"]


def logs(home):
    repo, ending = Repo.create(home / "logs/repo"), crashed().encode()
    chatter = started(progress=20_000).encode().partition(b"31Mb\n")[2]
    noise = b"".join(
        b"[worker %d] INFO: parsed record %d of the input, with no errors\n" % (n % 7, n) for n in range(20_000)
    )
    for label, block, size in (
        ("libFuzzer progress", chatter, 1e9),
        ("a target's own output", noise, 1e9),
        ("libFuzzer progress", chatter, 1e8),
    ):
        with (path := home / "big.log").open("wb") as file:
            file.writelines([started().encode(), *[block] * int(size / len(block)), ending])
        seconds, peak = measure(repo, ["triage", path], 3)
        print(
            f"triage, {size / 1e6:.0f} MB of {label}: {seconds:.2f} s, {size / 1e6 / seconds:.0f} MB/s, {peak:.0f} MB"
        )
    history = History(12, targets=())
    output = clean("csv", progress=400_000)
    for ago in history.nights:
        history.put(ago, job("csv", output))
    size = len(history.nights[1].attempts[0][0].log(history.nights[1].created))
    for run in history.nights.values():
        run.archive = history.nights[12].archive or archive_of(run)
    with serving(history.world) as hub:
        seconds, peak = measure(Repo.create(home / "sync/repo", hub), ["sync"], 1)
    print(f"sync, 12 nights with a log of {size / 1e6:.0f} MB each: {seconds:.2f} s, {peak:.0f} MB")


def archive_of(run):
    return zipped({f"0_{each.name}.txt": each.log(run.created) for each in run.attempts[0]})


def rounds(home):
    repo = Repo.create(home / "rounds/repo")
    for share in (100, 2):
        differing = [(engine, seed) for engine in ("dot", "neato") for seed in range(0, 500_000, share)]
        path = repo.outside("round.jsonl", round_lines(range(500_000), ("dot", "neato"), svg_diff=differing))
        seconds, peak = measure(repo, ["import", path, "--round", share], 1)
        print(f"import, a million cases of which {100 // share}% differ: {seconds:.2f} s, {peak:.0f} MB")
    causes = [{"slug": f"cause-{n}", "title": "A cause", "engine": "dot", "seeds": [n]} for n in range(1000)]
    seconds, peak = measure(repo, ["import", repo.outside("manifest.json", json.dumps(causes))], 1)
    print(f"import, a manifest of 1,000 causes beside those rounds: {seconds:.2f} s, {peak:.0f} MB")


with tempfile.TemporaryDirectory() as folder:
    for part in (sizes, logs, rounds):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(Path(folder))
