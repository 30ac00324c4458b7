"""Follows a step's shell script: its commands in order, and what the script does with each one's status and output."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_SCRIPT = 50_000
MAX_STATEMENTS = 5000  # With loops unrolled.
MAX_VALUE = 2000

_BASH = Language(tree_sitter_bash.language())
_VARIABLE = re.compile(r"\$(?:\{(\w+)(?:\[[@*]\]|:?-([^}]*))?\}|(\w+))")
_FAILS = re.compile(r"\b(exit|return)( +[\"$1-9]| *(;|$))|(^|[;{] *)false\b", re.MULTILINE)
_TESTS_STATUS = re.compile(r"(\[\[?|test) +\"?\$\?\"? +(-eq|==?) +\"?(124|130|143)\b")
_INNER_SHELL = re.compile(r"(.*/)?(ba|z)?sh")


@dataclass(frozen=True, slots=True)
class Command:
    """One simple command. Its words are unquoted, with what is known of the variables filled in."""

    words: tuple[str, ...]
    folder: str = "."  # Where `cd` has led, from the step's own folder.
    fails_script: bool = True  # If it fails, so does the step.
    output_shown: bool = True  # All that it prints reaches the log.
    conditional: bool = False  # It is in a branch, so it may not have run.
    in_background: bool = False


@dataclass(frozen=True, slots=True)
class _Place:
    """What the statements around one make of it."""

    status_used: bool = True  # Its status becomes the script's, as the last statement's does.
    errexit_applies: bool = True  # False in a condition, and to the left of && and ||.
    output_shown: bool = True
    conditional: bool = False
    in_background: bool = False

    def tested(self, *, status_used: bool) -> "_Place":
        return replace(self, status_used=status_used, errexit_applies=False)


def _text(node: Node | None) -> str:
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")


def _statements(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _sends_output_away(redirect: Node) -> bool:
    return bool(re.match(r"[12&]?>>? *(?![&> ]|/dev/std)", _text(redirect)))


def split_words(text: str) -> list[str]:
    if not re.search(r"[\"'\\]", text):
        return text.split()
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def _split_at_script(words: list[str]) -> tuple[list[str], str]:
    """The words up to a shell's -c, and the script after it. All the words and no script, if there is no such shell."""
    in_shell = False
    for index, word in enumerate(words[:-1]):
        in_shell = in_shell or bool(_INNER_SHELL.fullmatch(word))
        if in_shell and re.fullmatch(r"-\w*c", word):
            return words[: index + 1], words[index + 1]
    return words, ""


class _Walk:
    """Visits the statements of one script in the order in which they would run."""

    def __init__(self, source: str, values: Mapping[str, str], options: str) -> None:
        self.root = Parser(_BASH).parse(source.encode(errors="replace")).root_node
        self.code = re.sub(r"(?m)(^|\s)#.*", "", source)
        self.values = dict(values)
        self.functions: dict[str, Node] = {}
        self.folder = "."
        self.errexit = False
        self.pipefail = False
        self.set_options(options)
        self.commands: list[Command] = []
        self.visits_left = MAX_STATEMENTS

    def set_options(self, options: str) -> None:
        if errexit := re.findall(r"(?<!\S)([-+])(?:[a-z]{0,3}e[a-z]{0,3}|o errexit)(?!\S)", options):
            self.errexit = errexit[-1] == "-"
        if pipefail := re.search(r"([-+])[a-z]*o pipefail", options):
            self.pipefail = pipefail[1] == "-"

    def words(self, node: Node | None) -> list[str]:
        def value(variable: re.Match[str]) -> str:
            return self.values.get(variable[1] or variable[3]) or variable[2] or variable[0]

        text = re.sub(r"(?s)\$\(.*\)|`.*`", "$_", _text(node))
        # A Windows path, which a shell would not escape in this way.
        text = re.sub(r"\\(?=[\w.]{2})", "/", text)
        if "[@]" in text:
            text = text.replace('"', "")
        return split_words(_VARIABLE.sub(value, text)[:MAX_SCRIPT])

    def exits_with(self, variable: str) -> bool:
        """Whether the script fails, sooner or later, unless the variable is 0."""
        value = rf"\"?\$\{{?{variable}\b"
        if re.search(rf"\bexit +{value}", self.code):
            return True
        checked = re.search(rf"(?s){value}\S* +(?:-ne|-gt|!=) +\"?0\b(.{{0,600}}?)(\bfi\b|$)", self.code)
        return bool(checked and _FAILS.search(checked[1]))

    def hands_failure_on(self, handler: Sequence[Node]) -> bool:
        """Whether what runs after a failure fails too, or notes it for the end of the script."""
        text = "\n".join(map(_text, handler))
        if _FAILS.search(text) or _TESTS_STATUS.match(text):
            return True
        return any(self.exits_with(variable) for variable in re.findall(r"\b(\w+)=\"?[$1-9]", text))

    def keeps_status(self, following: Node | None, status: str) -> bool:
        """Whether the next statement takes `status`, such as $?, and makes it the script's."""
        text = _text(following)
        if status not in text:
            return False
        if saved := re.fullmatch(r"(\w+)=\S+", text):
            return self.exits_with(saved[1])
        return bool(_FAILS.search(text))

    def visit(self, node: Node | None, place: _Place) -> None:
        self.visits_left -= 1
        if node is None or self.visits_left < 0:
            return
        if visitor := _VISITORS.get(node.type):
            visitor(self, node, place)
        else:
            self.block(_statements(node), place)

    def block(self, statements: Sequence[Node], place: _Place) -> None:
        for statement in statements:
            if _text(statement.next_sibling) == "&":
                self.visit(statement, replace(place.tested(status_used=False), in_background=True))
            elif statement == statements[-1]:
                self.visit(statement, place)
            else:
                self.visit(statement, replace(place, status_used=self.keeps_status(statement.next_named_sibling, "$?")))

    def and_or(self, node: Node, place: _Place) -> None:
        first, *rest = _statements(node)
        self.before_operator(first, node, rest, place)

    def before_operator(self, first: Node | None, holder: Node, rest: Sequence[Node], place: _Place) -> None:
        """`holder` has the && or || among its children."""
        if any(child.type == "||" for child in holder.children):
            self.visit(first, place.tested(status_used=self.hands_failure_on(rest)))
        else:
            self.visit(first, place.tested(status_used=place.status_used))
        self.block(rest, replace(place, conditional=True))

    def pipeline(self, node: Node, place: _Place) -> None:
        self.stages(_statements(node), node.next_named_sibling, place)

    def stages(self, stages: Sequence[Node], following: Node | None, place: _Place) -> None:
        for index, stage in enumerate(stages[:-1]):
            passed_through = all(re.match(r"(tee|ts|cat)\b[^>]*$", _text(later)) for later in stages[index + 1 :])
            piped = replace(place, output_shown=place.output_shown and passed_through)
            if not self.pipefail:
                piped = piped.tested(status_used=self.keeps_status(following, "PIPESTATUS"))
            self.visit(stage, piped)
        self.block(stages[-1:], place)

    def redirected(self, node: Node, place: _Place) -> None:
        body = node.child_by_field_name("body")
        redirects = node.children_by_field_name("redirect")
        heredoc = next((redirect for redirect in redirects if redirect.type == "heredoc_redirect"), None)
        if heredoc:
            redirects += heredoc.children_by_field_name("redirect")
        if any(map(_sends_output_away, redirects)):
            place = replace(place, output_shown=False)
        if heredoc and body:
            self.fed(body, heredoc, place)
        else:
            self.visit(body, place)

    def fed(self, body: Node, heredoc: Node, place: _Place) -> None:
        """A here-document is data, unless a shell reads it. The parser files the rest of the line under it."""
        parts = {child.type: child for child in heredoc.named_children}
        if "pipeline" in parts:
            self.stages([body, *_statements(parts["pipeline"])], None, place)
        elif right := heredoc.child_by_field_name("right"):
            self.before_operator(body, heredoc, [right], place)
        else:
            self.visit(body, place)
        if shell := re.search(r"\b(?:ba)?sh((?: +-\w*)*)$", _text(body)):
            self.inner_script(_text(parts.get("heredoc_body")), shell[1], place)

    def branch(self, node: Node, place: _Place) -> None:
        conditions = [child for child in node.children_by_field_name("condition") if child.is_named]
        clauses = [child for child in _statements(node) if child.type in ("elif_clause", "else_clause")]
        then = [child for child in _statements(node) if child not in conditions and child not in clauses]
        for condition in conditions:
            on_failure = then if _text(condition).startswith("!") else clauses
            self.visit(condition, place.tested(status_used=self.hands_failure_on(on_failure)))
        inside = replace(place, conditional=True)
        self.block(then, inside)
        for clause in clauses:
            self.visit(clause, inside)

    def maybe(self, node: Node, place: _Place) -> None:
        self.block(_statements(node), replace(place, conditional=True))

    def loop(self, node: Node, place: _Place) -> None:
        """Unrolled, where its items are known. Only the last turn's status would be the loop's."""
        variable = _text(node.child_by_field_name("variable"))
        items = [word for value in node.children_by_field_name("value") for word in self.words(value)]
        if not items or any(re.search(r"[$*?{]", item) for item in items):
            items = [""]
        for item in items:
            self.values[variable] = item
            self.visit(node.child_by_field_name("body"), replace(place, status_used=False))
        self.values[variable] = ""

    def subshell(self, node: Node, place: _Place) -> None:
        folder = self.folder
        self.block(_statements(node), place)
        self.folder = folder

    def captured(self, node: Node, place: _Place) -> None:
        self.subshell(node, replace(place, output_shown=False))

    def define(self, node: Node, place: _Place) -> None:
        if body := node.child_by_field_name("body"):
            self.functions[_text(node.child_by_field_name("name"))] = body

    def assign(self, node: Node, place: _Place) -> None:
        name = _text(node.child_by_field_name("name"))
        value = node.child_by_field_name("value")
        self.visit(value, place)
        if value and value.type == "array":
            words = [word for item in _statements(value) for word in self.words(item)]
        else:
            words = self.words(value)
        # After a branch, or an addition, there is no knowing what the variable holds.
        if place.conditional or "+=" in _text(node):
            words = []
        self.values[name] = " ".join(words)[:MAX_VALUE]

    def command(self, node: Node, place: _Place) -> None:
        parts = [part for part in _statements(node) if not part.type.endswith("_redirect")]
        words = [word for part in parts for word in self.words(part)]
        for part in parts:
            if "$(" in _text(part):
                self.visit(part, place.tested(status_used=False))
        if not words:
            return
        if words[0] == "set":
            self.set_options(" ".join(words))
        elif words[0] in ("cd", "pushd"):
            self.folder = posixpath.join(self.folder, words[-1])
        elif words[0] == "popd":
            self.folder = "."
        elif words[0] in self.functions:
            self.values.update((str(number), word) for number, word in enumerate(words))
            self.visit(self.functions[words[0]], place)
        else:
            self.run(words, place)

    def run(self, words: list[str], place: _Place) -> None:
        """In `timeout 9 bash -c SCRIPT`, the script's commands follow the one that starts the shell."""
        outer, script = _split_at_script(words)
        self.commands.append(
            Command(
                tuple(outer),
                folder=self.folder,
                fails_script=self.fails_script(place),
                output_shown=place.output_shown,
                conditional=place.conditional,
                in_background=place.in_background,
            )
        )
        if script:
            options = takewhile(lambda word: not _INNER_SHELL.fullmatch(word), reversed(outer))
            self.inner_script(script, " ".join(reversed(list(options))), place)

    def fails_script(self, place: _Place) -> bool:
        return place.status_used or (self.errexit and place.errexit_applies)

    def inner_script(self, source: str, options: str, place: _Place) -> None:
        inner = _Walk(source, self.values, options)
        inner.folder = self.folder
        inner.visits_left = self.visits_left
        fatal = self.fails_script(place)
        inner.visit(inner.root, replace(place, status_used=fatal, errexit_applies=fatal))
        self.visits_left = inner.visits_left
        self.commands += inner.commands


# Any other kind of node is read as a block of what it holds.
_VISITORS: dict[str, Callable[[_Walk, Node, _Place], None]] = {
    "command": _Walk.command,
    "list": _Walk.and_or,
    "pipeline": _Walk.pipeline,
    "redirected_statement": _Walk.redirected,
    "if_statement": _Walk.branch,
    "case_item": _Walk.maybe,
    "for_statement": _Walk.loop,
    "c_style_for_statement": _Walk.loop,
    "while_statement": _Walk.loop,
    "subshell": _Walk.subshell,
    "command_substitution": _Walk.captured,
    "function_definition": _Walk.define,
    "variable_assignment": _Walk.assign,
}


def _as_bash(script: str) -> str:
    """PowerShell's and cmd's plain commands differ from a shell's in little more than this."""
    joined = re.sub(r"[`^]\n\s*", " ", script)
    return re.sub(r"(?m)^\s*& +", "", joined).replace("\\", "/").replace("$env:", "$")


def commands_in(script: str, shell: str, values: Mapping[str, str]) -> list[Command]:
    """`shell` is the command that runs the script, as the log gives it. `values` are the variables that are set."""
    if re.search(r"(?i)\b(python[\d.]*|node|perl|ruby)\b", shell):
        return [Command((shell.split()[0], "script"))]
    if re.search(r"(?i)pwsh|powershell|\bcmd\b", shell):
        script = _as_bash(script)
    walk = _Walk(script[:MAX_SCRIPT], values, shell or "bash -e")
    # A function that calls itself, or statements nested past all reason: what came before still names things.
    with suppress(RecursionError):
        walk.visit(walk.root, _Place())
    return walk.commands
