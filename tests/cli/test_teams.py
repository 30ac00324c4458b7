"""Each team's page of the manual, command by command, with real engines."""

import json
import os
import subprocess

import pytest
from support.docs import blocks, follow
from support.history import History, clean, crashed, day, job
from support.records import campaign_folder, round_lines
from support.repo import Repo

HARNESS = """import sys
import atheris

with atheris.instrument_imports():
    from headers import value_of

atheris.Setup(sys.argv, value_of)
atheris.Fuzz()
"""
LIBRARY = """def value_of(header):
    if header.startswith(b"H"):
        return header.split(b":")[1]
"""
FRAME = """#include <stdint.h>
#include <stdlib.h>
#include <string.h>
void read_name(const uint8_t *data, size_t size) {
  char *name = malloc(4);
  memcpy(name, data, size);
  free(name);
}
"""
FRAME_HARNESS = """#include <stddef.h>
#include <stdint.h>
void read_name(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size && data[0] == 'n') read_name(data, size);
  return 0;
}
"""
SEEDS = "fuzz/seeds/stylesheet"
MAKEFILE = "build/frame: frame.c fuzz.c\n\tmkdir -p build && clang -g -O0 -fsanitize=fuzzer,address $^ -o $@\n"


def test_nightly_team(project):
    history = History(0, targets=())
    repo = project(history, init=False, files={"src/style.rs": "// A parser.", f"{SEEDS}/plain": "plain"})
    history.world.git = repo.root

    def fuzz(*nights, crashing=False):
        log = crashed("stylesheet", "timeout") if crashing else clean("stylesheet")
        log = log.replace("#12\tINITED", f"INFO:        2 files found in {SEEDS}\n#12\tINITED")
        for ago in nights:
            night = job("stylesheet", log, "failure" if crashing else "success")
            history.run(ago, [night], commit=repo.git("rev-parse", "HEAD"))

    fuzz(34, 33, 32)
    fuzz(31, crashing=True)
    meanwhile = {
        'git commit -am "Limit': lambda: repo.write("src/style.rs", "// A wrong fix."),
        "fuzz-ledger sync                   # the next morning": lambda: fuzz(30, crashing=True),
        'git commit -am "Stop': lambda: repo.write("src/style.rs", "// The right fix."),
        "fuzz-ledger sync                   # four weeks": lambda: fuzz(*range(29, 0, -1)),
    }
    outputs = follow(repo, "docs/walk-through.md", meanwhile)
    assert any("is regressed" in output for output in outputs)
    assert repo.status().clock == ("met", 29)
    assert f"proved on {day(29)} by a clean night; replayed as a seed" in repo.page.read_text()


def test_release_team_with_atheris(tmp_path):
    if not os.environ.get("FUZZ_LEDGER_ALL_TOOLS"):
        pytest.importorskip("atheris")
    files = {"fuzz_header.py": HARNESS, "headers.py": LIBRARY, ".gitignore": "fuzz/artifacts/\n"}
    repo = Repo.create(tmp_path / "repo", files=files)
    repo.set("\n".join(blocks("docs/release.md", "toml")).replace("hours = 24", "hours = 0.001"))
    campaign_folder(repo, "campaign-2026-11-02", repo.git("rev-parse", "HEAD"), ["fuzz_header"])

    def fix():
        repo.write("headers.py", LIBRARY.replace('split(b":")[1]', 'partition(b":")[2]'))
        repo.write("seeds/no-colon", (repo.root / repo.json("show", "fuzz_header")["input"]).read_bytes())

    outputs = follow(repo, "docs/release.md", {'git add -A && git commit -m "Reject': fix})
    assert "IndexError in value_of" in outputs[3]
    assert "| `fuzz_header` | 0.00 | approved |" in (tmp_path / "fuzzing-receipt.md").read_text()
    assert (repo.status().states, repo.status()["met"]) == (["fixed"], True)


def test_port_team(laptop):
    laptop.set(blocks("docs/differential.md", "toml")[0])
    seeds, differing = range(1000, 1100), [("dot", 1042), ("dot", 1077), ("neato", 1090)]
    laptop.write("../round1.jsonl", round_lines(seeds, ("dot", "neato"), svg_diff=differing))
    laptop.write("../round2.jsonl", round_lines(seeds, ("dot", "neato")))
    laptop.write(
        "../manifest.json",
        json.dumps([{"slug": "spline-rounding", "title": "Splines", "engine": "dot", "seeds": [1042]}]),
    )
    outputs = follow(laptop, "docs/differential.md", {"git add": lambda: laptop.write("src/splines.rs", "rounded")})
    assert "1077" in outputs[3] and "1042" not in outputs[3]
    assert laptop.status().states == ["fixed", "fixed"]


def test_laptop_team_with_libfuzzer(tmp_path, tool):
    tool("clang")
    (script,) = blocks("docs/laptop.md", "sh")
    files = {
        "frame.c": FRAME,
        "fuzz.c": FRAME_HARNESS,
        "Makefile": MAKEFILE,
        "replay.sh": script,
        ".gitignore": "build/\n",
    }
    repo = Repo.create(tmp_path / "repo", files=files)
    repo.set(blocks("docs/laptop.md", "toml")[0])
    repo.write("../crashes/frame/crash-1", "nested and long")
    repo.write("../crashes/frame/crash-2", "fine")
    fuzz = (
        "make -s && build/frame -seed=1 -max_total_time=60 -exact_artifact_path=../crashes/frame-1a2b3c 2> ../run.log"
    )
    assert subprocess.run(fuzz, shell=True, cwd=repo.root, check=False).returncode == 1
    follow(
        repo,
        "docs/laptop.md",
        {"git commit": lambda: repo.write("frame.c", FRAME.replace("malloc(4)", "malloc(size)"))},
    )
    assert (repo.status().kinds, repo.status().states) == (["memory"], ["fixed"])
    repo.run("disclose", "frame")
    repo.run("render")
    assert "heap-buffer-overflow in read_name" in repo.page.read_text()
    assert "with test `tests/seeds.rs`; proved" in repo.page.read_text()


def test_adopting_team(laptop):
    laptop.page.write_text(blocks("docs/adopting.md", "markdown")[0])
    follow(laptop, "docs/adopting.md")
    found = {each["targets"][0]: (each["state"], each["kind"], each["found"]) for each in laptop.status()["findings"]}
    assert found == {
        "csv": ("open", "panic", "2026-11-20"),
        "stylesheet": ("verifying", "timeout", "2026-11-03"),
        "markup": ("upstream", "oom", "2026-10-30"),
        "json": ("wontfix", "stack-overflow", "2026-11-02"),
    }
    page = laptop.page.read_text()
    assert [page.count(words) for words in ("lone quote", "import cycle", "regex crate", "deep nesting")] == [1] * 4
    assert "hand-written" not in page
