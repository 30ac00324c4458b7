"""One module per dialect. To add an engine, write its cues in a module, list it here and add logs to tests/logs/."""

from ledger.logs.engines import (
    afl,
    atheris,
    clusterfuzzlite,
    go,
    gofuzz,
    honggfuzz,
    jazzer,
    jsfuzz,
    libfuzzer,
    rust,
    sanitizers,
)

READERS = tuple(
    module.reader
    for module in (libfuzzer, sanitizers, rust, atheris, jazzer, clusterfuzzlite, go, afl, honggfuzz, jsfuzz, gofuzz)
)
