"""The list of commands in --help."""

import re

import typer

from ledger.cli import app


def test_help_lists_every_command_once_with_the_everyday_ones_first(laptop):
    listed = re.findall(r"(?m)^  ([a-z]+)  +\S", laptop.run("--help").out)
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
    assert listed[:5] == ["sync", "status", "close", "render", "gate"]
