"""How an input is replayed: by the command in settings or, with none, as cargo-fuzz or Go would do it."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ledger.sources.programs import templates
from ledger.sources.programs.checkout import Checkout
from ledger.sources.programs.templates import Template

# Folders that hold what the project depends on. They may lie in a checkout without being built from it.
_INSTALLED = re.compile(r"(^|/)(\.[^/.][^/]*|venv|site-packages|node_modules)/")


@dataclass(frozen=True)
class Step:
    command: list[str]
    folder: Path


@dataclass(frozen=True)
class Plan:
    run: Step
    build: Step | None = None  # Where building is a step of its own, whose failure can be no crash.


class Recipe(Protocol):
    @property
    def description(self) -> str:
        """The command, whatever the target, input and commit. A proof is tied to it."""

    def plan(self, checkout: Checkout, target: str, input_file: Path) -> Plan | None:
        """None if the checkout has no such target. The input's folder is temporary, and may be written to."""


def is_installed(path_from_root: str) -> bool:
    return bool(_INSTALLED.search(path_from_root))


def find_recipe(command: str | None, checkout: Checkout, target: str) -> Recipe:
    """Nothing here comes from a log but the target's name, which only picks among the checkout's own targets."""
    templates.refuse_odd_target(target)
    if command and command.strip():
        return FromSettings(templates.parse(templates.REPRO, command))
    if go_package(checkout, target):
        return GoTest()
    if cargo_fuzz_crate(checkout, target):
        return CargoFuzz()
    raise templates.missing(templates.REPRO)


@dataclass(frozen=True)
class FromSettings:
    template: Template

    @property
    def description(self) -> str:
        return shlex.join(self.template.words)

    def plan(self, checkout: Checkout, target: str, input_file: Path) -> Plan | None:
        template = self.template
        if checkout.original:
            self._lend_scripts(checkout.original, checkout.root)
            template = Template(tuple(_relocated(word, checkout.original, checkout.root) for word in template.words))
        return Plan(Step(template.fill({"target": target, "input": str(input_file)}), checkout.root))

    def _lend_scripts(self, original: Path, root: Path) -> None:
        """A replay script is often written after the crash, so the commit that crashed lacks it."""
        for word in self.template.fixed_words:
            name = word.removeprefix(f"{original}/")
            copy = root / name
            # Only a tracked file, so never a binary that was built from other code.
            is_script = os.path.isfile(original / name) and Checkout(original).tracks(name)  # noqa: PTH113
            if is_script and not copy.exists() and copy.resolve().is_relative_to(root):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(original / name, copy)


def _relocated(word: str, original: Path, root: Path) -> str:
    """Has a word that names the user's files name the worktree's, and one that names an installed tool still do so."""
    if is_installed(word.replace(str(original), "")):
        only_the_user_has_it = os.path.exists(original / word) and not os.path.exists(root / word)  # noqa: PTH110
        return str(original / word) if only_the_user_has_it else word
    return re.sub(rf"(?<![\w./-]){re.escape(str(original))}(?![\w.-])", lambda _: str(root), word)


class CargoFuzz:
    description = "cargo fuzz run {target} {input}"

    def plan(self, checkout: Checkout, target: str, input_file: Path) -> Plan | None:
        crate = cargo_fuzz_crate(checkout, target)
        if not crate:
            return None
        # Sanitizers need a nightly compiler. This has whichever one the project uses act as such.
        command = ["RUSTC_BOOTSTRAP=1", "cargo", "fuzz", "run"]
        if crate.name != "fuzz":
            command += ["--fuzz-dir", str(crate)]
        folder = checkout.root if crate == checkout.root else crate.parent
        return Plan(Step([*command, _bare_name(target), str(input_file)], folder))


class GoTest:
    """Go reads inputs only from testdata/fuzz/NAME below the folder that the test runs in.

    An input put into the checkout could be committed by mistake, so the test is built there and run in a mirror of it.
    """

    description = "go test -run {target}/{input}"

    def plan(self, checkout: Checkout, target: str, input_file: Path) -> Plan | None:
        package = go_package(checkout, target)
        if not package:
            return None
        name = _bare_name(target)
        binary = input_file.with_name("replay.test")
        mirror = input_file.with_name("mirror")
        package_path = package.relative_to(checkout.root)
        _mirror(checkout.root, mirror, package_path / "testdata" / "fuzz")
        corpus = mirror / package_path / "testdata" / "fuzz" / name
        # This is a link to the user's seeds. One that Go cannot parse would fail the test.
        corpus.unlink(missing_ok=True)
        corpus.mkdir()
        shutil.copy(input_file, corpus)
        return Plan(
            build=Step(["go", "test", "-c", "-vet=off", "-o", str(binary), "."], package),
            run=Step([str(binary), "-test.v", f"-test.run=^{name}$/^{input_file.name}$"], mirror / package_path),
        )


def _mirror(source: Path, mirror: Path, path: Path) -> None:
    """Makes real folders along the path, and links to all else, so that a test still finds the files that it reads."""
    mirror.mkdir()
    next_folder = path.parts[0] if path.parts else None
    if source.is_dir():
        for entry in source.iterdir():
            if entry.name not in (next_folder, ".git"):
                (mirror / entry.name).symlink_to(entry)
    if next_folder:
        _mirror(source / next_folder, mirror / next_folder, path.relative_to(next_folder))


def go_package(checkout: Checkout, target: str) -> Path | None:
    name = _bare_name(target)
    if not re.fullmatch(r"Fuzz\w*", name):
        return None
    files = checkout.files_containing(rf"^func {name}\(", "*_test.go")
    return _the_one_meant({file.parent for file in files}, checkout, target)


def cargo_fuzz_crate(checkout: Checkout, target: str) -> Path | None:
    name = _bare_name(target)
    if not re.fullmatch(r"[\w-]+", name):
        return None
    manifests = set(checkout.files_containing(r"cargo-fuzz *= *true|libfuzzer-sys", "*Cargo.toml"))
    naming_it = manifests.intersection(checkout.files_containing(rf"^ *name *= *[\"']{name}[\"']", "*Cargo.toml"))
    # A crate need not list its binaries.
    return _the_one_meant({manifest.parent for manifest in naming_it or manifests}, checkout, target)


def _bare_name(target: str) -> str:
    """Where packages each have a target of one name, the ledger calls them PACKAGE/NAME."""
    return target.rpartition("/")[2]


def _the_one_meant(folders: set[Path], checkout: Checkout, target: str) -> Path | None:
    """None if there are several and the name does not tell, since a pass in the wrong one would prove nothing."""
    if len(folders) > 1:
        scope = target.rpartition("/")[0]
        folders = {folder for folder in folders if scope and _is_called(folder.relative_to(checkout.root), scope)}
    return folders.pop() if len(folders) == 1 else None


def _is_called(folder: Path, scope: str) -> bool:
    """A scope is a folder's last name, or an import path that ends with the folder."""
    if folder.name == "fuzz":
        folder = folder.parent
    return scope == folder.name or f"/{scope}".endswith(f"/{folder.as_posix()}")
