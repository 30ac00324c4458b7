"""What C and C++ programs and their libraries print before they abort."""

import re

from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine
from ledger.logs.frames import Frame, FramePatterns
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

reader = Reader("C and C++")

# An assertion in one of these files is a library's check of bounds, of a pointer or of the heap.
_GUARDS_MEMORY = re.compile(r"/c\+\+/|/libcxx/include/|(^|/)(malloc|arena)\.c$|[/\\]MSVC[/\\].*[/\\]include[/\\]")
_SOURCE = r"(?P<path>[\w./\\+-]+\.(?:c|cc|cpp|cxx|h|hh|hpp|inl|ipp|m|mm|zig))"
_POSITION = re.compile(rf"(?<![\w./\\+-]){_SOURCE}[\"']?(?::|\(|,? (?:at |on )?line:? )(?P<line>\d+)(?::\d+)?\)?")
_FAILED_CHECK = re.compile(
    r"(?i:assert(ion)?\b.*\b(fail|violat)|(fail|violat)\w* assert|(check|invariant|precondition|requirement) "
    r"(fail|violat))|\b[A-Z_]*(ASSERT(ION)?|CHECK|VERIFY)[A-Z_]*\b"
)


def _assertion(condition: str, path: str, line_number: str, text: str) -> Crash:
    # The condition is source text, so all of it identifies the bug.
    what = f"assertion `{condition[:200]}` failed"
    crash = Crash("assertion", what, site=Frame("", path, line_number), lines=[text])
    if _GUARDS_MEMORY.search(path):
        crash.turns_out("memory")
    return crash


@reader.on("Assertion ", r"Assertion [`'](.*)' failed", alone=True)
def _glibc_assert(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """Also libstdc++'s checks, and projects' own macros that copy the wording."""
    if site := re.search(r"(?<!\S)(\S+?):(\d+)(?::\d+)?:? ", found.string[: found.start()]):
        log.suspect(line, _assertion(found[1], site[1], site[2], line.text))


@reader.on(
    "Assertion failed: ", r"Assertion failed: \((.*)\), function .*, file (.+), line (\d+)\.", alone=True
)  # Apple
@reader.on("Assertion failed: ", r"Assertion failed: (.*) \((\S+): \S+: (\d+)\)$")  # musl
@reader.on("Assertion failed: ", r"Assertion failed: (?!.*\), function )(.*), file (.+), line (\d+)$")  # Windows
def _other_assert(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.suspect(line, _assertion(found[1], found[2], found[3], line.text))


@reader.on("/c++/", r"(?<!\S)(\S+/c\+\+/\S+?):(\d+): (?:libc\+\+ Hardening )?assertion (.*?) failed", alone=True)
def _libcxx_check(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.suspect(line, _assertion(found[3], found[1], found[2], line.text))


@reader.on("free(): ", r"^free\(\): (invalid|double free|corrupted|too many|unaligned)", alone=True)
@reader.on(
    "alloc(): ", r"^(m|re|c)alloc\(\): (invalid|corrupted|memory corr|unaligned|mismatch|\w+ (bin )?double)", alone=True
)
@reader.on("double free or corruption", r"double free or corruption \(", alone=True)
@reader.on("corrupted size vs", r"^corrupted size vs\. prev_size", alone=True)
@reader.on("corrupted double-linked", r"^corrupted double-linked list", alone=True)
@reader.on("_chunk(): ", r"^m(un|re)map_chunk\(\): invalid", alone=True)
@reader.on("malloc_consolidate(): ", r"^malloc_consolidate\(\): ", alone=True)
@reader.on("Fatal glibc error: ", r"^Fatal glibc error: (malloc|arena)", alone=True)
@reader.on(" detected ***", r"\*\*\* (stack smashing|buffer overflow|glibc) detected \*\*\*", alone=True)
@reader.on(
    " malloc: ", r"\) malloc: (\*\*\* error for object|Heap corruption|Incorrect checksum|Double free)", alone=True
)
@reader.on("Error: attempt to ", r"^Error: attempt to .*\b(container|iterator)", alone=True)  # libstdc++'s debug mode
def _memory_check(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """Which of these messages damage to the heap gives is a matter of chance, so they do not identify the bug."""
    log.suspect(line, Crash("memory", "abort", lines=[line.text], reported_as="crash"))


@reader.on("terminate called", r"terminate called after throwing an instance of '(.+)'", alone=True)
@reader.on("uncaught exception of type", r"uncaught exception of type ([\w:]+)", alone=True)
def _exception(log: Transcript, line: Line, found: re.Match[str]) -> None:
    crash = Crash("exception", found[1].rstrip(":")[:100], lines=[line.text])
    if crash.what == "std::bad_alloc":
        crash.kind = "oom"
    if "what():" in line.next_text():
        crash.lines.append(line.next_text())
    log.suspect(line, crash)


def _own_check(lines: list[str]) -> Crash | None:
    """A project's own assertion macro, in whatever words, from the last lines before an abort."""
    for index, text in reversed(list(enumerate(lines))):
        if re.match(r"#\d+[\t:]|INFO: |Running: ", text):
            return None
        if not _FAILED_CHECK.search(text[:500]):
            continue
        crash = Crash("assertion", "assertion failed", lines=lines[index:])
        position = _POSITION.search("\n".join(each[:500] for each in lines[index:]))
        if position:
            crash.site = Frame("", position["path"], position["line"])
        # The rest of the line may hold times and values, so only its words count.
        words = re.findall(r"\b[A-Za-z_]{2,}\b", re.sub(r"\"[^\"]*\"|\S*[/\\.]\S*[:(]\d+", "", text[:500]))
        crash.detail = " ".join(words[:8])
        return crash
    return None


def _is_deliberate(death: Crash, check: Crash) -> bool:
    """Otherwise this may be a fault that merely followed such words, and must keep its restricted kind."""
    if death.what in ("ILL", "TRAP") or any(frame.function == "abort" for frame in death.frames):
        return True
    site = check.site
    return bool(site and any((frame.file, frame.line) == (site.file, site.line) for frame in death.frames))


def died(log: Transcript, line: Line, death: Crash) -> None:
    """Record a death by a signal. Such words are only believed now, since a target may log them and carry on."""
    run = log.last
    if not (run and (run.suspect or run.explained)):
        lines = [text for text in line.before(8) if text.strip("= ") and "DEADLYSIGNAL" not in text]
        check = _own_check(lines[-4:])
        if check and _is_deliberate(death, check):
            log.suspect(line, check)
    # Hardened libc++ traps without a word.
    if death.what in ("ILL", "TRAP") and death.frames and _GUARDS_MEMORY.search(death.frames[0].path):
        death.turns_out("memory")
    log.died(line, death)


ENGINE = Engine(
    reader,
    frames=FramePatterns(
        runtime_function=(
            r"^(__(?![a-z]+__$)|_Unwind|operator (new|delete))"
            r"|^(_start|main|_sigtramp|raise|abort|gsignal|pthread_kill|exit|free|[mcv]alloc|realloc(array)?"
            r"|aligned_alloc|posix_memalign|memalign|b(cmp|copy|zero)|w?mem(cpy|move|set|cmp|r?chr|mem)"
            r"|(str|wcs)n?(len|cpy|cat|cmp|casecmp|dup|r?chr|str|c?spn|to[a-z]+)|v?[sf]?n?printf|v?[sf]?scanf"
            r"|ato(i|l|ll)|f(read|write|puts|gets)|malloc_printerr|_wassert)$"
        ),
        runtime_path=(
            r"/include/c\+\+/|^/usr/include/|sysdeps/|^(\./)?(nptl|stdlib|assert|csu|malloc|libio|debug)/\.+/"
            r"|(^|/)lib(c|m|pthread|stdc\+\+|c\+\+(abi)?|gcc_s)[-.\d]*\.so"
            r"|(^|/)(libsystem_\w+|libc\+\+(abi|\.1)?|libdyld|libobjc\.A)\.dylib$|(^|/)dyld$|\.sdk/usr/include/"
            r"|(?i:(ucrtbased?|ntdll|kernel32|kernelbase|vcruntime\d+d?)\.dll$)"
        ),
        dependency_path=r"\.so[.\d]*$",
        raising_function=r"^(__assert_(fail|rtn|func)|__cxa_(re)?throw|_sigtramp|__restore_rt)$",
        causes={
            "memory": (
                r"^(malloc_printerr|malloc_v?report|malloc_zone_error|__malloc_assert|__(fortify|stack_chk|chk)_fail)$"
                r"|__glibcxx_assert_fail|__replacement_assert|__libcpp_verbose_abort|^__gnu_debug::"
            ),
            "assertion": r"^(__assert_(fail|rtn|func)|_wassert)$|(?i:(assert(ion)?|check)_?fail(ed|ure)?$)",
            "exception": r"^__cxa_(re)?throw$",
        },
    ),
)
