"""Bare `nox` runs what CI runs. `nox -l` lists the rest."""

import json
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests", "ledger"]
PROJECT = nox.project.load_toml("pyproject.toml")


def install(session: nox.Session, *groups: str, package: bool = True) -> None:
    session.install(*(["."] if package else []), *nox.project.dependency_groups(PROJECT, *groups))


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, on all code."""
    install(session, "lint", package=False)
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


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
