"""Understands a hand-kept Known findings section: bullets under labels, tables, or a heading per bug."""

import re
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date

from markdown_it.tree import SyntaxTreeNode

from ledger.commands.imports.table import column
from ledger.commands.imports.wording import Status, date_in, dates_in, fixes_in, kind_in, plain, status_in, undone
from ledger.dates import DATE
from ledger.model.base import Kind
from ledger.output.page.layout import Heading, Page

_BLOCKS = ("bullet_list", "ordered_list", "table")
_NAME = r"(?:\*\*|__)?`[^`\n]+`(?:\*\*|__)?|\*\*[\w./-]+\*\*"
_ITEM = re.compile(
    rf"((?:{_NAME})(?:(?:,|,? and|,? &| ?/) ?\s*(?:{_NAME}))*|[\w./-]+(?= \())\s*(?:\(((?:[^()]"
    r"|\([^()]*\))*)\))?\s*(:|[-\u2013\u2014]+\s|,)?\s*(.*)",
    re.DOTALL,
)
_COLUMNS = {
    "target": r"(fuzz_?)?(targets?|fuzzers?|harness|engine)",
    "found": r"date|found|first_seen|seen|when|reported|discovered|date_found|found_on",
    "status": r"status|state",
    "fix": r"fix|fixed|fixed_(in|by|on)|fix_commit|pr|resolution",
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
        mended = bool(date_in(fix) or fixes_in(f"fixed in {fix}") or re.match(r"(?i)\W*(yes\b|v?\d+\.\d)", fix))
        # Without a label, only a plain statement counts: anything less stays open.
        stated = mended or re.search(r"(?:^|[.;:(] ?)Fixed(?:[.,)]| (?:in|on|by|with|since|\d))", flat)
        state = status_in(status or label) or ("fixed" if stated and not status else "open")
        if state == "fixed" and (undone(flat) or re.match(r"(?i)\W*(no|not|planned|pending|tbd|todo)\b", fix)):
            state = "open"
        title = re.split(r"(?<=[a-z0-9)][.!?])\s", plain(words), maxsplit=1)[0][:200]
        entry = Entry(lines, tuple(targets), state, title, notes, kind_in(words), label)
        found, fixed = dates_in(flat)
        entry.found = dates_in(when)[0] if when else found
        if state == "fixed":
            entry.fixed = date_in(fix) or date_in(status) or fixed or entry.found
            entry.fixes = fixes_in(f"{flat}. Fixed in {fix}")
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
            if len(re.findall(r"(?<!\\)\|", self.source(_span(row)).strip().strip("|"))) >= len(names):
                self.result.left.append((_span(row).start + 1, "it has more cells than the table's head"))
                done.append(False)
                continue
            by_role = dict(zip(roles[::-1], cells[::-1], strict=True))
            words = max((cell for role, cell in zip(roles, cells, strict=True) if not role), key=len, default="")
            notes = "; ".join(f"{name}: {cell}" for name, cell in zip(names, cells, strict=True) if cell)
            targets = [name for name in re.split(r"[,\s]+", plain(by_role.get("target", ""))) if name.strip("-")]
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

        # In "Timeout: ..." and "Note: ...", the first word is English rather than a target.
        opening = re.match(r"`([^`]+)`|(?![A-Z][a-z]+\b|OOM\b)([\w./-]+)(?::| \(| [-\u2013\u2014])", title)
        opening = opening or re.search(r"\b(?:in|of|for) `([^`]+)`()", title)
        targets = (
            re.findall(r"[\w./-]*\w", plain(stated("target")).replace(" and ", " "))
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
        index, outer, whole, label_lines = 0, label, True, range(0)
        nodes = [node for node in nodes if not (node.type == "html_block" and node.content.startswith("<!--"))]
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
                words = node.children[0].content
                *before, last = re.split(r"(?<=[.!?])\s+(?=[A-Z*_])", words)
                leads = index < len(nodes) and nodes[index].type in (*_BLOCKS, "heading")
                nothing = re.match(r"(?i)\W*(none|no|nothing|there (are|is) no)\b", last)
                # A sentence that merely ends above a heading, such as "All of those are fixed.", labels nothing.
                closing = leads and nodes[index].type == "heading" and not last.rstrip("*_ ").endswith(":")
                used = leads and not nothing and not closing and bool(status_in(last))
                label, label_lines = last if used else outer, _span(node) if used and not before else range(0)
                whole &= bool(label_lines)
                if re.match(r"\s*[-*+\u2022][\s\xa0]*`", words):
                    self.result.left.append((_span(node).start + 1, "Markdown does not read it as a bullet"))
            elif node.type in _BLOCKS:
                done = self.table(node, label) if node.type == "table" else self.bullets(node, label)
                self.result.spent += [label_lines] if done and label_lines else []
                whole &= done
                # A list that goes on with other markers is still the same list. Anything else needs its own label.
                if not (index < len(nodes) and nodes[index].type == node.type != "table"):
                    label, label_lines = outer, range(0)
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
