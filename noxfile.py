"""Bare `nox` runs what CI runs. `nox -l` lists the rest."""

import json
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests", "ledger"]
PROJECT = nox.project.load_toml("pyproject.toml")
OLDEST_PYTHON = PROJECT["project"]["requires-python"].removeprefix(">=")
NEWEST_PYTHON = "3.15"


def install(session: nox.Session, *groups: str, package: bool = True) -> None:
    requirements = list(nox.project.dependency_groups(PROJECT, *groups))
    if package:
        requirements.append(".")
    session.install(*requirements)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on all code, and import-linter on the package."""
    install(session, "lint", package=False)
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy, on the source."""
    install(session, "types")
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    """pytest, against the installed package."""
    install(session, "test")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session(python=OLDEST_PYTHON)
def oldest(session: nox.Session) -> None:
    """pytest on the oldest Python, with each direct dependency at its lower bound."""
    install(session, "test", "installer", package=False)
    session.run("uv", "pip", "install", "--quiet", "--upgrade", "--resolution=lowest-direct", "-r", "pyproject.toml")
    session.install("--no-deps", ".")
    session.run("pytest", *(session.posargs or ["-n", "auto"]))


@nox.session(python=NEWEST_PYTHON, venv_backend="micromamba|virtualenv")
def newest(session: nox.Session) -> None:
    """pytest on the newest Python, which comes from conda-forge where micromamba is installed."""
    install(session, "test")
    session.run("pytest", *(session.posargs or ["-n", "auto"]))


@nox.session
def act(session: nox.Session) -> None:
    """The workflows that `init --ci` writes, run by act on this host. Needs act on PATH."""
    install(session, "test")
    session.run("pytest", "tests/act/under_act.py", *session.posargs, env={"FUZZ_LEDGER_ALL_TOOLS": "1"})


@nox.session
def mutation(session: nox.Session) -> None:
    """Score the tests in tests/rules/ by the mutants of ledger/rules/ that they kill. Arguments go to `mutmut run`."""
    # Only the dependencies are installed, so that the mutated copy is the one package there is to import.
    install(session, "mutation", package=False)
    session.install(*PROJECT["project"]["dependencies"])
    session.run("mutmut", "run", *session.posargs)
    session.run("mutmut", "export-cicd-stats")
    counts = json.loads(Path("mutants/mutmut-cicd-stats.json").read_text())
    killed = counts["killed"] + counts["timeout"]
    session.log(f"Killed {killed} of {counts['total']} mutants ({killed / counts['total']:.1%}).")
    session.log("`mutmut results` lists the rest, and `mutmut show NAME` gives one's change.")


@nox.session
def pins(session: nox.Session) -> None:
    """Pin what the action installs, with hashes, for every Python that we support."""
    install(session, "installer", package=False)
    options = ["--universal", f"--python-version={OLDEST_PYTHON}", "--generate-hashes", "--only-binary=:all:"]
    # The header and the annotations could name this machine's package index.
    options += ["--no-header", "--no-annotate"]
    heading = "# What the action installs. In fuzz-ledger's own repository, `nox -s pins` writes this file.\n"
    for name, source in {"requirements.txt": "pyproject.toml", "installer.txt": "--group=installer"}.items():
        pinned = session.run("uv", "pip", "compile", source, *options, silent=True, stderr=None)
        Path("ledger/commands/templates", name).write_text(f"{heading}{pinned}")


@nox.session
def ledger(session: nox.Session) -> None:
    """This project's own docs/fuzzing.md follows its findings/."""
    install(session)
    session.run("fuzz-ledger", "render", "--check")


@nox.session
def schemas(session: nox.Session) -> None:
    """Regenerate schemas/ from the models."""
    install(session)
    program = "import json; from ledger.model.schemas import schemas; print(json.dumps(schemas()))"
    for name, text in json.loads(session.run("python", "-c", program, silent=True) or "").items():
        Path("schemas", name).parent.mkdir(parents=True, exist_ok=True)
        Path("schemas", name).write_text(text)


@nox.session
def bench(session: nox.Session) -> None:
    """Time every command, with peak memory, at two sizes."""
    install(session)
    session.run("python", "-m", "bench", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def fuzz(session: nox.Session) -> None:
    """Fuzz our own parsers with Atheris: nox -s fuzz -- [SECONDS [TARGET...]]."""
    session.install(".", "atheris")
    seconds, *targets = session.posargs or ["60"]
    for target in targets or sorted(path.stem for path in Path("tests/fuzz").glob("fuzz_*.py")):
        session.run("python", f"tests/fuzz/{target}.py", f"-max_total_time={seconds}")
