"""Understands a hand-kept Known findings section: bullets under labels, tables, or a heading per bug."""

import re
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from markdown_it.tree import SyntaxTreeNode

from ledger.dates import DATE, parse_date
from ledger.imports.table import column
from ledger.model.base import Kind
from ledger.page.layout import Heading, Page

Status = Literal["open", "fixed", "upstream", "wontfix", "not-a-bug"]

# In order: "not fixed" is open, and "fixed upstream" is not ours.
_STATUSES: list[tuple[str, Status]] = [
    (r"won.?t.?fix|will not (be )?fix", "wontfix"),
    (r"not.a.bug|false positive|by design|as intended", "not-a-bug"),
    (
        r"upstream|third.party|dependenc|not (in )?(ours?|their|theirs|the project|this (project|crate|repo)"
        r"|[\w-]+['\u2019]s)\b|^recorded\b.*\bnot\b",
        "upstream",
    ),
    (
        r"\b(open|unfixed|unresolved|outstanding|pending|not (yet )?(been )?(fixed|resolved)|to (be fixed|fix|do))\b",
        "open",
    ),
    (r"\b(fixed|resolved|closed)\b", "fixed"),
]
_KINDS: list[tuple[str, Kind]] = [
    (r"use.after.free|buffer.over|double.free|segv|segfault|uninitiali[sz]ed|out.of.bounds (read|write)", "memory"),
    (r"stack.overflow|recursion", "stack-overflow"),
    (r"time.?out|timed out|\bhangs?\b|infinite loop|quadratic|exponential", "timeout"),
    (r"\boom\b|out.of.memory", "oom"),
    (r"\bleak", "leak"),
    (r"assert", "assertion"),
    (r"panic|unwrap", "panic"),
    (r"exception|\w+Error\b", "exception"),
    (r"undefined behaviou?r|ubsan", "undefined"),
]
_NAME = r"(?:\*\*|__)?`[^`\n]+`(?:\*\*|__)?|\*\*[\w./-]+\*\*"
_ITEM = re.compile(
    rf"((?:{_NAME})(?:(?:,|,? and|,? &| ?/) ?\s*(?:{_NAME}))*|[\w./-]+(?= \())\s*(?:\(((?:[^()]"
    r"|\([^()]*\))*)\))?\s*(:|[-\u2013\u2014]+\s|,)?\s*(.*)",
    re.DOTALL,
)
_FIX = re.compile(
    r"(?i)\bfix(?:ed)?\b[^.;]{0,30}?(?:\b(?:in|by|with|via)|:)\s+(?:PR |pull request |commit )?[\[`]?(#\d{1,9}"
    r"|(?=\w*\d)(?=\w*[a-f])[0-9a-f]{7,40})\b"
)
_COLUMNS = {
    "target": r"(fuzz_?)?(targets?|fuzzers?|harness|engine)",
    "found": r"date|found|first_seen|seen|when|reported|discovered|date_found|found_on",
    "status": r"status|state",
    "fix": r"fix|fixed|fixed_(in|by|on)|commit|pr|resolution",
}


@dataclass(slots=True)
class Entry:
    lines: range
    targets: tuple[str, ...]
    status: Status
    title: str
    notes: str
    kind: Kind
    label: str = ""
    found: date | None = None
    fixed: date | None = None
    fixes: tuple[str, ...] = ()


@dataclass(slots=True)
class Understood:
    entries: list[Entry] = field(default_factory=list)
    spent: list[range] = field(default_factory=list)  # Labels and table heads that have nothing left under them.
    left: list[tuple[int, str]] = field(default_factory=list)  # The line, and why.


def status_in(words: str) -> Status | None:
    words = " ".join(re.sub(r"[*_`]", "", words).lower().split())
    return next((status for pattern, status in _STATUSES if re.search(pattern, words)), None)


def _date(words: str) -> date | None:
    found = re.search(DATE, words)
    return parse_date(found[0]) if found else None


def _plain(words: str) -> str:
    return " ".join(re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", words).replace("`", "").replace("**", "").split())


def _span(node: SyntaxTreeNode) -> range:
    return range(*node.map) if node.map else range(0)


class _Reader:
    def __init__(self, page: Page, known: Collection[str]) -> None:
        self.page, self.known, self.result = page, known, Understood()

    def source(self, lines: range) -> str:
        return "".join(line.rstrip("\r\n") + "\n" for line in self.page.lines[lines.start : lines.stop]).rstrip()

    def add(
        self,
        lines: range,
        targets: Sequence[str],
        words: str,
        notes: str,
        label: str,
        *,
        when: str = "",
        status: str = "",
        fix: str = "",
    ) -> bool:
        if not targets:
            self.result.left.append((lines.start + 1, "it names no target"))
            return False
        flat = " ".join(notes.split())
        said = re.search(rf"(?i)\b(?:fixed|resolved)\b[^.;]{{0,40}}?({DATE})", flat)
        # Without a label, only a plain statement counts: anything less stays open.
        stated = (
            "fixed"
            if re.search(r"(?:^|[.;:(] ?)Fixed\b", flat) or (fix and (_date(fix) or _FIX.search(f"fixed in {fix}")))
            else ""
        )
        title = re.split(r"(?<=[a-z0-9)][.!?])\s", _plain(words), maxsplit=1)[0][:200]
        kind: Kind = next((kind for pattern, kind in _KINDS if re.search(pattern, words, re.IGNORECASE)), "crash")
        entry = Entry(
            lines,
            tuple(targets),
            status_in(status) or (None if status else status_in(label or stated)) or "open",
            title,
            notes,
            kind,
            label,
        )
        entry.found = _date(when) if when else None if said else _date(flat)
        if entry.status == "fixed":
            entry.fixed = _date(fix) or _date(status) or (parse_date(said[1]) if said else entry.found)
            entry.fixes = tuple(dict.fromkeys(found.lower() for found in _FIX.findall(f"{flat}. Fixed in {fix}")))
        self.result.entries.append(entry)
        return True

    def attempt(self, lines: range, targets: Sequence[str], words: str, notes: str, label: str, **parts: str) -> bool:
        try:
            return self.add(lines, targets, words, notes, label, **parts)
        except ValueError as error:
            self.result.left.append((lines.start + 1, str(error)))
            return False

    def mentioned(self, words: str) -> list[str]:
        return [name for name in self.known if f"`{name}`" in words]

    def bullet(self, item: SyntaxTreeNode, label: str) -> bool:
        lines = _span(item)
        first, _, rest = self.source(lines).partition("\n")
        opening = re.match(r"\s*(?:[-*+]|\d+[.)])\s*(?:\[([ xX])\] )?", first)
        notes = f"{first[opening.end() if opening else 0 :]}\n{textwrap.dedent(rest)}".strip()
        nested = item.children[1:]
        if nested and all(node.type.endswith("_list") for node in nested) and "`" not in first and status_in(first):
            done = [self.bullet(child, notes.partition("\n")[0]) for node in nested for child in node.children]
            self.result.spent += [lines] if all(done) else []
            return all(done)
        found = _ITEM.match(notes[:20_000])
        targets = (
            [
                name.strip("`*_") if "`" not in name else name.split("`")[1]
                for name in re.findall(_NAME, found[1]) or [found[1]]
            ]
            if found
            else []
        )
        if found and (found[2] or found[3] or targets[0] in self.known):
            ticked = "fixed" if opening and (opening[1] or " ") != " " and not label else ""
            return self.attempt(
                lines,
                targets,
                found[4],
                notes,
                label,
                when=found[2] if found[2] and re.search(DATE, found[2]) else "",
                status=ticked,
            )
        return self.attempt(lines, self.mentioned(notes), notes, notes, label)

    def bullets(self, node: SyntaxTreeNode, label: str) -> bool:
        done = [self.bullet(item, label) for item in node.children]
        return all(done)

    def table(self, node: SyntaxTreeNode, label: str) -> bool:
        head, *rows = (row for part in node.children for row in part.children)
        names = [cell.children[0].content for cell in head.children]
        roles = [
            next((role for role, pattern in _COLUMNS.items() if re.fullmatch(pattern, column(name))), "")
            for name in names
        ]
        done = []
        for row in rows:
            cells = [cell.children[0].content for cell in row.children]
            by_role = dict(zip(roles[::-1], cells[::-1], strict=True))
            words = max((cell for role, cell in zip(roles, cells, strict=True) if not role), key=len, default="")
            notes = "; ".join(f"{name}: {cell}" for name, cell in zip(names, cells, strict=True) if cell)
            targets = [name for name in re.split(r"[,\s]+", _plain(by_role.get("target", ""))) if name.strip("-")]
            done.append(
                self.attempt(
                    _span(row),
                    targets,
                    words,
                    notes,
                    label,
                    when=by_role.get("found", ""),
                    status=by_role.get("status", ""),
                    fix=by_role.get("fix", ""),
                )
            )
        self.result.spent += [_span(node)] if done and all(done) else []
        return bool(done) and all(done)

    def bug(self, heading: SyntaxTreeNode, end: int, label: str) -> bool:
        title, lines = heading.children[0].content, range(_span(heading).start, end)
        body = self.source(range(_span(heading).stop, end)).strip()

        def stated(role: str) -> str:
            found = re.search(rf"(?im)^[\s*_+-]*(?:{_COLUMNS[role].replace('_', '.')})[*_]*:[*_]*\s*(.*)", body)
            return found[1] if found else ""

        opening = re.match(r"`([^`]+)`|([\w./-]+)(?::| \(| [-\u2013\u2014])", title)
        targets = (
            re.findall(r"[\w./-]*\w", _plain(stated("target")).replace(" and ", " "))
            or self.mentioned(title)
            or ([opening[1] or opening[2]] if opening else self.mentioned(body))
        )
        status = stated("status") or next(
            (part for part in re.findall(r"[(\[](.*?)[)\]]", title) if status_in(part)), ""
        )
        return self.attempt(
            lines,
            targets,
            f"{title}. {body}",
            f"{title}\n\n{body}".strip(),
            label,
            when=stated("found") or (title if re.search(DATE, title) else ""),
            status=status,
            fix=stated("fix"),
        )

    def walk(self, nodes: list[SyntaxTreeNode], end: int, label: str) -> bool:
        """Whether everything was understood."""
        index, outer, whole, label_lines, used = 0, label, True, range(0), False
        while index < len(nodes):
            node, index = nodes[index], index + 1
            if node.type == "heading":
                stop = next(
                    (
                        at
                        for at in range(index, len(nodes))
                        if nodes[at].type == "heading" and nodes[at].tag <= node.tag
                    ),
                    len(nodes),
                )
                title, until = node.children[0].content, _span(nodes[stop]).start if stop < len(nodes) else end
                if status_in(title) and len(title.split()) <= 8 and not re.search(rf"[`:]|{DATE}", title.rstrip(":")):
                    done = self.walk(nodes[index:stop], until, title)
                    self.result.spent += [_span(node)] if done and stop > index else []
                else:
                    done = self.bug(node, until, label)
                index, whole = stop, whole and done
            elif node.type == "paragraph":
                *before, last = re.split(r"(?<=[.!?])\s+(?=[A-Z*_])", node.children[0].content)
                leads = index < len(nodes) and nodes[index].type in ("bullet_list", "ordered_list", "table", "heading")
                nothing = re.match(r"(?i)\W*(none|no|nothing|there (are|is) no)\b", last)
                used = leads and not nothing and bool(status_in(last))
                label, label_lines = (
                    last if used else outer if leads else label,
                    _span(node) if used and not before else range(0),
                )
                whole &= bool(label_lines)
            elif node.type in ("bullet_list", "ordered_list", "table"):
                done = self.table(node, label) if node.type == "table" else self.bullets(node, label)
                self.result.spent += [label_lines] if done and label_lines else []
                whole &= done
            else:
                whole = False
        return whole


def understand(page: Page, heading: Heading, known: Collection[str]) -> Understood:
    end, reader = page.section_end(heading), _Reader(page, known)
    nodes = [
        node
        for node in SyntaxTreeNode(page.tokens).children
        if node.map and heading.end <= node.map[0] < end and not page.generated(node.map[0])
    ]
    # A bug's own section must not swallow generated text that was placed below it.
    reader.walk(nodes, end, "")
    result = reader.result
    result.entries = [entry for entry in result.entries if not any(map(page.generated, entry.lines))]
    return result
