"""Small projects with a planted bug, for real clang and real Go."""

import subprocess
from functools import cache

CRASHING_INPUT = b"!boom"
REPLAY = "sh fuzz/replay.sh {target} {input}"
_HARNESS = """#include <stddef.h>
void parse(const char *data, size_t size);
int LLVMFuzzerTestOneInput(const char *data, size_t size) { parse(data, size); return 0; }
"""
_C_BUGS = {
    None: "return;",
    "assert": 'assert(!"never quoted twice");',
    "memory": "char *cell = malloc(2); cell[size] = 1; free(cell);",
    "hang": "for (;;) sleep(1);",
    "broken": "this does not compile",
}
_GO_HARNESS = """package csv

import (
	"os"
	"testing"
)

func FuzzParse(f *testing.F) {
	if _, err := os.ReadFile("../data/table.txt"); err != nil {
		f.Fatal(err)
	}
	f.Add([]byte("a"))
	f.Fuzz(func(t *testing.T, data []byte) { Parse(data) })
}
"""
_GO_BUGS = {None: "return", "panic": "_ = data[len(data)]", "broken": "this does not compile"}
GO_INPUT = b'go test fuzz v1\n[]byte("!boom")\n'


def c_source(bug=None, note=""):
    """`note` changes the file and not what it does."""
    return f"""// {note}
#include <assert.h>
#include <stdlib.h>
#include <unistd.h>
static void quoted(size_t size) {{ {_C_BUGS[bug]} }}
void parse(const char *data, size_t size) {{ if (size && data[0] == '!') quoted(size); }}
"""


def c_project(bug):
    return {
        ".gitignore": "/build\n",
        "src/parse.c": c_source(bug),
        "fuzz/header.c": _HARNESS,
        "fuzz/build.sh": "mkdir -p build && clang -g -fsanitize=fuzzer,address src/parse.c fuzz/$1.c -o build/$1\n",
        "fuzz/replay.sh": 'sh fuzz/build.sh "$1" && exec "build/$1" "$2"\n',
        "fuzz/seeds/header/plain": "plain",
    }


def go_source(bug=None, note=""):
    return f"""// {note}
package csv

func Parse(data []byte) {{
	if len(data) > 0 && data[0] == '!' {{
		{_GO_BUGS[bug]}
	}}
}}
"""


def go_project(bug):
    return {
        "go.mod": "module example.com/widget\n\ngo 1.21\n",
        "data/table.txt": "read by the test\n",
        "csv/parse.go": go_source(bug),
        "csv/parse_test.go": _GO_HARNESS,
        "csv/testdata/fuzz/FuzzParse/plain": 'go test fuzz v1\n[]byte("plain")\n',
    }


@cache
def go_environment():
    """Keeps Go's build cache, since a cold one costs ten seconds, and keeps Go off the network."""
    folder = subprocess.run(["go", "env", "GOCACHE"], capture_output=True, text=True, check=True).stdout.strip()
    return {"GOCACHE": folder, "GOPROXY": "off", "GOTOOLCHAIN": "local"}
