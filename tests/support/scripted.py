"""A project whose code is a script that prints what an engine would, so that each commit can behave its own way."""

import shlex

from support.history import crashed

INPUT = b"a,\x00\r\n"
BEGUN = 'echo "INFO: Seed: 1"; echo "Running: $2"'
PASSES = f'{BEGUN}; echo "Executed $2 in 3 ms"'
DOES_NOT_BUILD = "echo 'error: could not compile `widget`'; exit 101"


def crashes(**details):
    return f"printf %s {shlex.quote(crashed(inline=False, **details))}; exit 77"


def set_up(repo, seconds=60):
    repo.write("fuzz/replay.sh", ". ./src/code\n")
    repo.set(f'[commands]\nrepro = "sh fuzz/replay.sh {{target}} {{input}}"\nrepro_seconds = {seconds}')


def change(repo, code):
    """Commits the code. No two commits have the same."""
    repo.write("src/code", f"{code}\n# After {repo.git('rev-parse', 'HEAD')}\n")
    return repo.commit()


def record(repo, target="csv", **details):
    """Records a crash on HEAD, and gives its finding's id."""
    log = repo.outside("crash.log", crashed(**details))
    return repo.json("record", "--target", target, "--log", log, "--commit", "HEAD")["id"]


def worktrees(repo):
    return len(repo.git("worktree", "list").splitlines())
