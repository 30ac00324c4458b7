"""Rule 9: `close --fix` copies each input to where the target's nights load it, so that the next one proves the fix."""

import hashlib
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ledger.logs.engines import implicit_seed_folder
from ledger.model.replays import NoSeed
from ledger.output.replays import why_no_seed
from ledger.rules.records import DAY, JobResult, Sighting
from ledger.sources.programs.checkout import Checkout
from ledger.sources.programs.recipes import go_package
from ledger.store import attachments, files
from ledger.store.git import Git
from ledger.store.ledger import Ledger
from ledger.store.rows import RESULT
from ledger.text import blob_id

# A job that has shown no seed folder in this many of its target's latest nights is taken to have ended.
RECENT_NIGHTS = 30


@dataclass(slots=True)
class Planting:
    """Nothing is written yet."""

    new: dict[Path, bytes] = field(default_factory=dict)
    seeds: list[Path] = field(default_factory=list)  # The new ones, and those that were there already.
    messages: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Refusal:
    reason: NoSeed
    folder: str = ""


def plan_seeds(ledger: Ledger, finding: str, inputs: Sequence[Sighting]) -> Planting:
    planting = Planting()
    restricted = ledger.query.restricted_sightings()
    paths = attachments.input_paths(ledger, [sighting.key for sighting in inputs])
    refusals = []
    for sighting in inputs:
        if sighting.key in restricted:
            refusals.append(_Refusal(NoSeed.RESTRICTED))
        elif sighting.key not in paths:
            refusals.append(_Refusal(NoSeed.ELSEWHERE))
        else:
            data = files.read_bytes(paths[sighting.key], files.MAX_INPUT_BYTES)
            refusals += _plant(ledger, sighting, data, planting)
    for refusal in dict.fromkeys(refusals):
        planting.messages.append(
            f"{finding}: an input was not made a seed, since {why_no_seed(refusal.reason, refusal.folder)}. "
            f"To prove the fix without one: fuzz-ledger repro {finding}"
        )
    if planting.new:
        planting.messages.append(f"{finding}: its input is now a seed. Commit it with the fix, for nights to run.")
    return planting


def _plant(ledger: Ledger, sighting: Sighting, data: bytes, planting: Planting) -> list[_Refusal]:
    results = _latest_results(ledger, sighting)
    if not results:
        return [_Refusal(NoSeed.NO_FOLDER)]
    workspace = ledger.workspace
    # Nights count their folders from the top of the repository, which may lie above the ledger.
    top = Git(workspace.root.joinpath(*[".."] * workspace.git.prefix.count("/")).resolve())
    refusals = []
    for result in results:
        place = _place(top, result, data)
        if isinstance(place, _Refusal):
            refusals.append(place)
            continue
        planting.seeds.append(place)
        if not place.exists():
            planting.new[place] = data
    return refusals


def _latest_results(ledger: Ledger, sighting: Sighting) -> list[JobResult]:
    """Of each job whose night must run the input: the one that saw it crash or, failing that, all of the target's."""
    target = ledger.assess().records.active.get(sighting.target)
    if not target:
        return []
    recent = (RESULT.target == target.name, RESULT.night >= target.last - RECENT_NIGHTS * DAY)
    latest = {}
    for result in ledger.query.results(*recent):
        # A run that crashed or failed early may not have said what it loads.
        if result.earns_nights and (result.seed_folders or result.outcome == "clean"):
            latest[result.workflow, result.job] = result
    if own := latest.get((sighting.workflow, sighting.job)):
        return [own]
    return list(latest.values())


def _place(top: Git, result: JobResult, data: bytes) -> Path | _Refusal:
    if not result.seed_folders:
        return _Refusal(NoSeed.NO_FOLDER)
    if result.max_len is not None and len(data) > result.max_len:
        return _Refusal(NoSeed.TOO_LONG)
    tracked = [folder for folder in result.seed_folders if _is_tracked(top, folder, result)]
    if not tracked:
        return _Refusal(NoSeed.UNTRACKED, " or ".join(result.seed_folders))
    # A folder that other targets load too would give them an input that is not theirs.
    tracked.sort(key=lambda folder: (result.target not in folder.split("/"), "seed" not in folder))
    places = [_place_in(top, folder, data) for folder in tracked]
    return next((place for place in places if isinstance(place, Path)), places[0])


def _is_tracked(top: Git, folder: str, result: JobResult) -> bool:
    """A folder's name comes from a log, so only git's own listing can vouch for it."""
    path = top.root / folder
    if path.resolve() != path or not path.is_relative_to(top.root) or {".git", "findings"} & set(folder.split("/")):
        return False
    implicit = implicit_seed_folder(result.engine, result.target.rpartition("/")[2])
    if implicit and f"/{folder}".endswith(f"/{implicit}"):
        # Go loads this folder as soon as it exists, so it is enough that the target's package does.
        return path.parents[implicit.count("/")] == go_package(Checkout(top.root), result.target)
    listed = top.ask("ls-files", "-z", "--", f":(literal){folder}") or ""
    return any(name.startswith(f"{folder}/") for name in listed.split("\0"))


def _place_in(top: Git, folder: str, data: bytes) -> Path | _Refusal:
    # As libFuzzer names the files of a corpus. Projects often have git ignore crash-*.
    sha1 = hashlib.sha1(data, usedforsecurity=False).hexdigest()
    name = _existing_copy(top, folder, data) or posixpath.join(folder, sha1)
    if not top.call("check-ignore", "--quiet", "--", name).returncode:
        return _Refusal(NoSeed.IGNORED, folder)
    stored = top.ask("hash-object", "--stdin", f"--path={name}", feed=data.decode(errors="surrogateescape"))
    if stored != blob_id(data):
        return _Refusal(NoSeed.ALTERED, folder)
    return top.root / name


def _existing_copy(top: Git, folder: str, data: bytes) -> str | None:
    """The user may have added it by hand, and Go does so itself."""
    listed = top.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", f":(literal){folder}") or ""
    for name in listed.split("\0"):
        path = top.root / name
        if posixpath.dirname(name) == folder and not path.is_symlink() and files.holds(path, data):
            return name
    return None
