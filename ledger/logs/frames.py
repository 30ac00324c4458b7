"""Stack frames: parsing them, and telling the project's own from the runtime's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Frame:
    function: str
    path: str = ""
    line: str = ""
    column: str = ""
    source: str = ""  # The statement itself, where the runtime prints it.

    @property
    def file(self) -> str:
        return re.split(r"[/\\]", self.path)[-1]

    @property
    def in_dependency(self) -> bool:
        """Or in a function with no name, which says as little about whose bug it is."""
        return bool(_DEPENDENCY.search(self.path) or _SHARED.match(self.function))

    @property
    def in_harness(self) -> bool:
        return bool(_HARNESS.search(self.function))


@dataclass(frozen=True, slots=True)
class FramePatterns:
    """How to tell one engine's or runtime's frames. Each is a pattern, and empty where there is nothing to tell."""

    runtime_function: str = ""
    runtime_path: str = ""
    dependency_function: str = ""
    dependency_path: str = ""
    harness_function: str = ""


_NATIVE = re.compile(r"(?:\S+ +\|)?\s*#(\d+) +0x[0-9a-f]+ +(?:in )?(.*)")
_LOCATION = re.compile(r"(.*?)(?::(\d+))?(?::(\d+))?")
_RUNTIME_FUNCTION = re.compile(
    r"__(?![a-z]+__$)|_start$|main$|fuzzer::|libfuzzer_sys::|rust_(begin|fuzzer|panic)|_Unwind|_ZN6fuzzer"
    r"|operator (new|delete)"
    r"|(raise|abort|gsignal|pthread_kill|exit|free|[mcv]alloc|realloc(array)?|aligned_alloc|posix_memalign|memalign"
    r"|b(cmp|copy|zero)|w?mem(cpy|move|set|cmp|r?chr|mem)|(str|wcs)n?(len|cpy|cat|cmp|casecmp|dup|r?chr|str"
    r"|c?spn|to[a-z]+)"
    r"|v?[sf]?n?printf|v?[sf]?scanf|(print|scan)f_common|ato(i|l|ll)|f(read|write|puts|gets)|\w+InterceptorCommon)$"
    r"|(java|javax|jdk|sun|kotlin|org\.junit|org\.opentest4j|com\.code_intelligence\.jazzer|runtime|reflect"
    r"|testing)[./]"
)
_STANDARD = re.compile(r"(std|core|alloc)::")
_RUNTIME_PATH = re.compile(
    r"^/rustc/|/rustlib/|compiler-rt|/include/c\+\+/|^/usr/include/|sysdeps/|^(nptl|stdlib|assert|csu|malloc"
    r"|libio)/\.+/"
    r"|/lib(c|m|pthread|stdc\+\+|c\+\+(abi)?|gcc_s|asan|ubsan)[-.\d]*\.so|libfuzzer[-_]sys|^node:"
    r"|/node_modules/(@jazzer|jsfuzz)"
    r"|/lib/python[\d.]+/(?!site-packages|dist-packages)|-packages/atheris|^<frozen |/(go/[\d.]+/\w+|local/go"
    r"|lib/go[-\d.]*)/src/"
)
# Helpers that only give up, or only allocate: the bug is in whoever called them.
_BAIL_OUT = re.compile(
    r"(?i)(^|::|[._])(die|fatal(_?error|f)?|panic(f|_fmt)?|abort|bail|(assert|check)(ion)?_?fail(ed|ure)?|unreachable"
    r"|x(malloc|calloc|realloc|strdup)|must)$|LogMessage"
)
_DEPENDENCY = re.compile(
    r"/\.cargo/(registry|git)/|/(site|dist)-packages/|/pkg/mod/|@v\d+\.\d|/node_modules/|\.so[.\d]*$"
)
_SHARED = re.compile(r"<anonymous>|(com\.google|com\.fasterxml|org\.apache\.commons|io\.netty|kotlinx|scala)\.")
_HARNESS = re.compile(r"(?i)TestOneInput|test_one_input|__libfuzzer_sys_run|\.Fuzz\w*(\.func\d+)?$|(^|\.)fuzz$")


def _without(name: str, opening: str, closing: str) -> str:
    kept, depth = [], 0
    for character in name:
        depth += character == opening
        if not depth:
            kept.append(character)
        depth -= character == closing and depth > 0
    return "".join(kept)


def function_name(name: str) -> str:
    """Drop what differs between builds of one function: arguments, generics, closures, hashes, clone suffixes."""
    name = re.sub(r"\[[^]]*\]|::h[0-9a-f]{16}$|\.(constprop|isra|part|cold|llvm)\b.*|->", "", name[:1000])
    name = re.sub(r"operator ?(\(\)|[<>]{1,2}=?)", "operator", name.replace("(anonymous namespace)::", ""))
    # Rust's <Type as Trait>::method and <Type>::method.
    name = re.sub(r"^<&?(?:mut |dyn )?([\w:]+)", r"\1<", name)
    name = _without(_without(name, "<", ">"), "(", ")")
    name = re.sub(r"::\{+[^{}]*\}+|( const| volatile| &+)+(?=$|::)|::\$_\d+", "", name)
    name = re.sub(r"(::)+", "::", name).strip(": ")
    return name if name.startswith("operator ") else name.rpartition(" ")[2]


def located(function: str, location: str) -> Frame:
    found = _LOCATION.fullmatch(location[:1000])
    return Frame(function, *(part or "" for part in found.groups())) if found else Frame(function)


def native_frame(text: str) -> Frame | None:
    """A sanitizer's frame. One that was not symbolised has no function, and its offset for a line."""
    if not (found := _NATIVE.match(text[:2000])):
        return None
    rest = re.sub(r" ?\(BuildId: \w+\)", "", found[2]).strip()
    if binary := re.search(r" ?\(([^()]+)\+(0x[0-9a-f]+)\)$", rest):
        function = function_name(rest[: binary.start()])
        return Frame(function, binary[1], "" if function else binary[2])
    function, _, location = rest.rpartition(" ")
    if not function or not re.search(r"[./]\w", location) or location.endswith(")"):
        return Frame(function_name(rest))
    return located(function_name(function), location)


def first_stack(lines: Iterable[str]) -> list[Frame]:
    """A report goes on to say where memory was freed or allocated; only its first stack is the crash."""
    frames: list[Frame] = []
    for text in lines:
        frame = native_frame(text)
        if frames and (frame is None or text.lstrip().startswith("#0 ")):
            break
        frames += [frame] if frame else []
    return frames


def at_frames(lines: Iterable[str]) -> list[Frame]:
    """The first run of `at ...` lines, as the JVM and V8 print them."""
    frames = []
    for text in lines:
        if java := re.match(r"\s+at (?:\S*/)?([\w.$<>]+)\(([^)]*)\)", text[:1000]):
            frames.append(located(re.sub(r"lambda\$|\$\d+", "", java[1]), java[2]))
        elif script := re.match(r"\s+at (?:async |new )?(?:(\S+)(?: \[as \w+\])? \()?([^()]+)\)?$", text[:1000]):
            if script[2] != "<anonymous>":
                frames.append(located(script[1] or "<anonymous>", script[2]))
        elif frames:
            break
    return frames


def is_runtime(frame: Frame) -> bool:
    # A project may implement its own trait for a standard type, which only the path gives away.
    standard = _STANDARD.match(frame.function) and not (frame.line and frame.path.endswith(".rs"))
    scripted = frame.path.endswith((".py", ".js", ".ts"))
    return bool(
        standard or _RUNTIME_PATH.search(frame.path) or (not scripted and _RUNTIME_FUNCTION.match(frame.function))
    )


def own(frames: Iterable[Frame]) -> list[Frame]:
    """The frames that could be to blame, innermost first."""
    kept = [frame for frame in frames if frame.function and not is_runtime(frame)]
    while len(kept) > 1 and _BAIL_OUT.search(kept[0].function):
        del kept[0]
    return kept
