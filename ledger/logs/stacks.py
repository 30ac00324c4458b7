"""Parses the forms of stack trace that several engines print."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ledger.logs.frames import Frame, located

# Any label may stand before the number. ThreadSanitizer prints no address.
_NATIVE = re.compile(r"(?:^|\s)#(\d+) +(?:0x[0-9a-f]+ +(?:in )?(.*)|(\S.* \([^()]+\+0x[0-9a-f]+\).*))")
_IN_BINARY = re.compile(r" ?\(([^()]+?)(?::(?:arm64e?|x86_64h?|i386))?\+(0x[0-9a-f]+)\)$")
_JVM = re.compile(r"\s+at (?:\S*/)?([\w.$<>]+)\(([^)]*)\)")
_V8 = re.compile(r"\s+at (?:async |new )?(?:(\S+)(?: \[as \w+\])? \()?([^()]+)\)?$")
# How Rust's older symbol mangling spells punctuation, which symbolisers often leave as it is.
_RUST_ESCAPES = {"LT": "<", "GT": ">", "RF": "&", "BP": "*", "LP": "(", "RP": ")", "C": ",", "SP": "@"}


def _without_brackets(name: str, opening: str, closing: str) -> str:
    kept = []
    depth = 0
    for character in name:
        if character == opening:
            depth += 1
        elif character == closing and depth:
            depth -= 1
        elif not depth:
            kept.append(character)
    return "".join(kept)


def function_name(name: str) -> str:
    """Drop what differs between builds of one function: arguments, generics, closures, hashes, clone suffixes."""
    name = re.sub(r"\+0x[0-9a-f]+$", "", name[:1000])
    name = re.sub(r"\[[^]]*\]|::h[0-9a-f]{16}$|\.(constprop|isra|part|cold|llvm)\b.*|->", "", name)
    name = re.sub(r"operator ?(\(\)|[<>]{1,2}=?)", "operator", name.replace("(anonymous namespace)::", ""))
    # Rust's <Type as Trait>::method and <Type>::method.
    name = re.sub(r"^<&?(?:mut |dyn )?([\w:]+)", r"\1<", name)
    name = _without_brackets(name, "<", ">")
    name = _without_brackets(name, "(", ")")
    name = re.sub(r"::\{+[^{}]*\}+|( const| volatile| &+)+(?=$|::)|::\$_\d+", "", name)
    name = re.sub(r"(::)+", "::", name).strip(": ")
    if name.startswith("operator "):
        return name
    # A template's name comes after its return type.
    return name.rpartition(" ")[2]


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    return _RUST_ESCAPES.get(code) or chr(int(code[1:], 16))


def _with_function(frame: Frame, symbol: str) -> Frame:
    name = function_name(symbol)
    decoded, escapes = re.subn(r"(?:(?<!\w)_)?\$(LT|GT|RF|BP|LP|RP|C|SP|u[2-7][0-9a-f])\$", _unescaped, symbol[:1000])
    if not escapes:
        return replace(frame, function=name)
    return replace(frame, function=function_name(decoded.replace("..", "::")), mangled=name)


def symbolised(text: str) -> Frame:
    """From a function followed by its source location, its place in a binary, both or neither."""
    text = re.sub(r" ?\(BuildId: \w+\)|\(<unknown module>\)| ?<null>", "", text).strip()
    frame = Frame("")
    if binary := _IN_BINARY.search(text):
        text = text[: binary.start()].strip()
        frame = Frame("", binary[1])
        if not text:
            return replace(frame, line=binary[2])
    symbol, _, location = text.rpartition(" ")
    if symbol and re.search(r"[./]\w", location) and not location.endswith(")"):
        return _with_function(located("", location), symbol)
    return _with_function(frame, text)


def native_frame(text: str) -> Frame | None:
    """A frame as the sanitizers and libFuzzer print it."""
    found = _NATIVE.search(text[:2000])
    if not found:
        return None
    return symbolised(found[2] or found[3] or "")


def native_stacks(lines: Iterable[str]) -> list[list[Frame]]:
    """The first stack of a report is the crash. Others say where memory was freed, allocated or also used."""
    stacks: list[list[Frame]] = []
    for text in lines:
        if frame := native_frame(text):
            if not stacks or re.search(r"(^|\s)#0 ", text):
                stacks.append([])
            stacks[-1].append(frame)
    return stacks


def first_stack(lines: Iterable[str]) -> list[Frame]:
    return next(iter(native_stacks(lines)), [])


def at_frames(lines: Iterable[str]) -> list[Frame]:
    """The first run of `at ...` lines, as the JVM and V8 print them."""
    frames = []
    for text in lines:
        if java := _JVM.match(text[:1000]):
            frames.append(located(re.sub(r"lambda\$|\$\d+", "", java[1]), java[2]))
        elif script := _V8.match(text[:1000]):
            if script[2] != "<anonymous>":
                frames.append(located(script[1] or "<anonymous>", script[2]))
        elif frames:
            break
    return frames
