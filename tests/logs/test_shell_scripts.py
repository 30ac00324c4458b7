"""What a step's script is taken to say."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.logs.commands import Role, read_script
from ledger.logs.titles import Activity, activity

FAILURE_SHOWS = [
    "./fuzz",
    "./fuzz\necho done",
    "cd fuzz && ./fuzz",
    "set -euo pipefail\n./fuzz | tee log",
    './fuzz | tee log\nexit "${PIPESTATUS[0]}"',
    "./fuzz || exit 1",
    "./fuzz || { cat log; exit 3; }\necho done",
    'for seed in 1 2; do ./fuzz "$seed" || failed=1; done\nexit ${failed:-0}',
    'set +e\n./fuzz\ncode=$?\nif [ "$code" -ne 0 ]; then exit 1; fi',
    "if ! ./fuzz; then\n  echo oops\n  exit 1\nfi",
    "timeout 600 ./fuzz || [ $? -eq 124 ]",
    "out=$(./fuzz)",
    "rm -r old || true\n./fuzz",
    "python3 - <<'PY'\nflags = a | b & c\nif flags: pass\nPY",
    "./fuzz --filter 'a|b' > log 2>&1",
    "docker run image bash -c './fuzz'",
]
FAILURE_IS_HIDDEN = [
    "./fuzz || true",
    "./fuzz || exit 0",
    "./fuzz | tee log",
    "# set -o pipefail\n./fuzz | tee log",
    'echo "set -o pipefail"\n./fuzz | tee log',
    "./fuzz | tee log\nset -o pipefail",
    "set -o pipefail\nset +o pipefail\n./fuzz | tee log",
    "./fuzz && echo fine\necho done",
    "set +e\n./fuzz\necho done",
    'set +e\n./fuzz\ncode=$?\n# exit "$code"',
    './fuzz || code=$?\nif [ "$code" = 77 ]; then exit 1; fi',
    "if ./fuzz; then echo fine; fi",
    "./fuzz &\nwait",
    'echo "$(./fuzz)"',
    "python3 - <<'PY' | tee log\npass\nPY",
    "python3 - <<'PY' || true\npass\nPY",
    "bash -c './fuzz; echo done'",
    "run() { ./fuzz; }\nrun || true",
]


@pytest.mark.parametrize("script", FAILURE_SHOWS)
def test_failure_would_show(script):
    assert not read_script(script).hides_status


@pytest.mark.parametrize("script", FAILURE_IS_HIDDEN)
def test_failure_would_not_show(script):
    assert read_script(script).hides_status


def test_the_shell_decides_too():
    assert not read_script("./fuzz | tee log", "/usr/bin/bash --noprofile --norc -e -o pipefail {0}").hides_status
    assert read_script("./fuzz\necho done", "/usr/bin/bash {0}").hides_status


@pytest.mark.parametrize(
    ("script", "targets"),
    [
        ('for t in a b; do cargo fuzz run "$t"; done', ["a", "b"]),
        ('all=(a b)\nfor t in "${all[@]}"; do ./out/$t -max_total_time=$((60 * 5)); done', ["a", "b"]),
        ('one() { cargo fuzz run "$1"; }\none a\none b', ["a", "b"]),
        ("cargo fuzz run \\\n  --release a", ["a"]),
        ('for t in $(cargo fuzz list); do cargo fuzz run "$t"; done', [None]),
        ('t=a\nif [ -n "$X" ]; then t=b; fi\ncargo fuzz run "$t"', [None]),
        ("timeout 60 bash -c 'cd fuzz && cargo fuzz run a'", ["a"]),
        ("docker run -i image bash <<EOF\ncargo fuzz run a\nEOF", ["a"]),
        ("cat > notes.md <<EOF\ncargo fuzz run a\nEOF", []),
        ("# cargo fuzz run a\necho cargo fuzz run b", []),
        (".\\build\\csv.exe -max_total_time=60", ["csv"]),
        ("afl-fuzz -h | head", []),
        ("./out/a -runs=0 corpus", []),
    ],
)
def test_targets_that_a_script_names(script, targets):
    assert [call.target for call in read_script(script).engine_calls] == targets


def test_powershell():
    script = read_script("& .\\out\\$env:NAME.exe `\n  -max_total_time=60", "pwsh -command", {"NAME": "csv"})
    assert (script.sole_target, script.budget) == ("csv", 60)


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("cargo +nightly fuzz build csv", Role.BUILD),
        ("CC=clang make -j4", Role.BUILD),
        ("cargo test --no-run", Role.BUILD),
        ("sudo apt-get install afl++", Role.HOUSEKEEPING),
        ("cargo install cargo-fuzz", Role.HOUSEKEEPING),
        ("go test -list Fuzz ./...", Role.HOUSEKEEPING),
        ("cargo fuzz cmin csv", Role.UPKEEP),
        ("uv run pytest tests", Role.TESTS),
        ("make check", Role.TESTS),
        ("make soak", Role.UNKNOWN),
        ("./tools/compare --minutes 10", Role.UNKNOWN),
        ("./out/csv -help=1", Role.UPKEEP),
    ],
)
def test_role(command, role):
    assert read_script(command).roles == {role}


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Fuzz with the old corpus", Activity.FUZZING),
        ("Build and fuzz", Activity.FUZZING),
        ("Set up and soak", Activity.TESTING),
        ("Warm the toolbox", Activity.CHORE),
        ("Coverage-guided fuzzing", Activity.FUZZING),
        ("Sync the fuzz corpus", Activity.CHORE),
        ("Fuzz coverage", Activity.CHORE),
        ("Check that the fuzz targets build", Activity.CHORE),
        ("Check invariants", Activity.ERRAND),
        ("Differential seeds from 9000", Activity.TESTING),
        ("Fuzzy matching", Activity.UNKNOWN),
    ],
)
def test_title(title, expected):
    assert activity(title) is expected


PIECES = ["for t in a b", "do", "done", "if", "then", "else", "fi", "f() {", "}", "f", "(", ")", "$(", "|", "||", "&&"]
PIECES += ["&", ";", "\n", "<<E", "E", "'", '"', "\\", "$t", "x=", "cd", "bash -c", "timeout", "cargo fuzz run", "> x"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30))
def test_any_text_can_be_read_as_a_script(pieces):
    script = read_script(" ".join(pieces))
    assert all(call.line.words for call in script.calls)
    assert script.time_limit is None or script.time_limit > 0


def test_a_function_that_calls_itself_ends():
    assert read_script("f() { cargo fuzz run a; f; f; }\nf").sole_target == "a"
