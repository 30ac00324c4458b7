"""Runs the commands on a page of the manual."""

import re
import subprocess

from support.repo import PROJECT


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (PROJECT / page).read_text())


def commands(page):
    return [line[2:] for block in blocks(page, "console") for line in block.splitlines() if line.startswith("$ ")]


def follow(repo, page, before=None):
    """`before` maps the start of a command to what a person would do just ahead of it.

    Returns each command's output.
    """
    outputs, before = [], dict(before or {})
    for command in commands(page):
        for start in [start for start in before if command.startswith(start)]:
            before.pop(start)()
        done = subprocess.run(
            ["bash", "-c", command], cwd=repo.root, env=repo.env, capture_output=True, text=True, check=False
        )
        code = re.search(r"# exits (\d)", command)
        assert done.returncode == (int(code[1]) if code else 0), f"{command}\n{done.stdout}{done.stderr}"
        outputs.append(done.stdout)
    assert outputs and not before
    return outputs
