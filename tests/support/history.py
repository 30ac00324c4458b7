"""Made-up nightly histories of a cargo-fuzz project."""

import base64
import hashlib
from datetime import UTC, datetime, time, timedelta

from support.world import Job, Run, Step, World, commit_id

TODAY = datetime.now(UTC).date()


def day(ago):
    return TODAY - timedelta(days=ago)


def started(target=None, progress=3):
    cargo = (
        f"     Running `fuzz/target/release/{target} -artifact_prefix=/w/fuzz/artifacts/{target}/`\n" if target else ""
    )
    lines = (
        f"#{5000 * n}\tNEW    cov: {70 + n} ft: 90 corp: 9/40b lim: 64 exec/s: 2500 rss: 60Mb L: 9/9 MS: 1 CopyPart-\n"
        for n in range(1, progress + 1)
    )
    return f"{cargo}INFO: Seed: 31337\n#12\tINITED cov: 70 ft: 80 corp: 9/40b exec/s: 0 rss: 31Mb\n{''.join(lines)}"


def clean(target=None, seconds=600, progress=3):
    runs = 2500 * seconds + 13
    return (
        f"{started(target, progress)}#{runs}\tDONE   cov: 99 ft: 120 exec/s: 2500 rss: "
        f"61Mb\nDone {runs} runs in {seconds} second(s)\n"
    )


def input_name(data, kind="panic"):
    return f"{kind if kind in ('timeout', 'oom') else 'crash'}-{hashlib.sha1(data).hexdigest()}"


def crashed(
    target=None,
    kind="panic",
    function="cell",
    data=b"a,\x00\r\n",
    line=40,
    message="attempt to add with overflow",
    inline=True,
):
    stack = (
        f"    #0 0x5610aa in widget::{function} /w/src/read.rs:{line}:9\n    #1 0x5610bb in widget::read "
        "/w/src/lib.rs:7:5\n\n"
    )
    report = {
        "panic": (
            f"thread '<unnamed>' panicked at src/read.rs:{line}:9:\n{message}\n==7== ERROR: libFuzzer: deadly signal\n"
        ),
        "timeout": "==7== ERROR: libFuzzer: timeout after 25 seconds\n",
        "oom": "==7== ERROR: libFuzzer: out-of-memory (malloc(4294967296))\n",
        "memory": "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x6020 at pc 0x5610aa\n",
    }[kind]
    saved = f"artifact_prefix='./'; Test unit written to ./{input_name(data, kind)}\n"
    saved += f"Base64: {base64.b64encode(data).decode()}\n" if inline else ""
    return f"{started(target)}{report}{stack}SUMMARY: libFuzzer: {kind}\n{saved}"


def job(target, output=None, result="success", name=None, **step):
    fuzz = {"script": f"cargo fuzz run {target} -- -max_total_time=600", "seconds": 600} | step
    steps = [
        Step("Install cargo-fuzz", script="cargo install cargo-fuzz"),
        Step("Build", script=f"cargo fuzz build {target}"),
        Step("Fuzz", clean(target) if output is None else output, result=result, **fuzz),
        Step("Upload", script="./upload.sh"),
    ]
    return Job(name or f"fuzz {target}", steps)


class History:
    """A commit every day and a clean run every night, from `nights` ago to `last` ago. Nights go by how long ago."""

    def __init__(self, nights, targets=("csv", "json"), last=1, skip=(), every=1, **world):
        self.targets, self.nights = targets, {}
        self.world = World(main=[commit_id(ago) for ago in range(nights + 3, -1, -1)], **world)
        for ago in range(nights, last - 1, -every):
            if ago not in skip:
                self.add(ago)

    def run(self, ago, jobs, hour=2, **more):
        created = datetime.combine(day(ago), time(hour, 10), UTC)
        return self.world.add(Run(created, more.pop("commit", commit_id(ago)), [jobs], **more))

    def add(self, *agos):
        for ago in agos:
            self.nights[ago] = self.run(ago, [job(target) for target in self.targets])

    def put(self, ago, new, instead=None):
        jobs = self.nights[ago].attempts[0]
        jobs[:] = [old for old in jobs if old.name != (instead or new.name)] + [new]
        return new

    def crash(self, ago, target="csv", kind="panic", **details):
        return self.put(ago, job(target, crashed(target, kind, **details), "failure"))

    def delete(self, *agos):
        for ago in agos:
            self.world.runs.remove(self.nights.pop(ago))
