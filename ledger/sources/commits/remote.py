"""Fetches from the project's remote, without moving the user's refs or deepening a shallow clone.

A full clone receives the objects itself. A shallow one gets a bare repository beside its own objects, the mirror,
which holds commits and trees, and only those files that are asked for.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ledger.errors import CannotTell
from ledger.sources.github import host
from ledger.store.git import NO_HOOKS, Config, Git, as_lines, config_environment, token_config
from ledger.store.update_branch import UPDATE_BRANCH
from ledger.text import one_line

LISTING_SECONDS = 20
FETCH_SECONDS = 600
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
# The clone's own settings that say how to reach a server. The mirror needs them too.
_TRANSPORT_KEYS = r"^(http\.|credential\.|protocol\.|ssh\.|core\.sshcommand$)"


@dataclass(frozen=True, slots=True)
class Tips:
    """Where the two branches that hold the project's ledger stand. None where the remote has no such branch."""

    default_branch: str | None = None
    default: str | None = None
    update: str | None = None


def _commits_by_ref(listing: str) -> dict[str, str]:
    return {ref: commit for commit, ref in re.findall(r"(?m)^([0-9a-f]+)\t(.+)$", listing)}


class Mirror:
    """It lives in git's own folder: in the worktree, a pull request could commit one whose settings run a program."""

    def __init__(self, git: Git) -> None:
        self._clone = git
        self._git_folder = git.root / (git.ask("rev-parse", "--git-common-dir") or ".git")
        self.folder: Path = self._git_folder / "fuzz-ledger" / "mirror.git"
        self.git = Git(git.root, {"GIT_DIR": str(self.folder)})

    def create(self) -> None:
        if not (self.folder / "HEAD").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            hashing = self._clone.ask("rev-parse", "--show-object-format")
            self.git.call("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")

    def boundary(self) -> set[str]:
        """The commits at which the clone's history is cut off."""
        listing = self._git_folder / "shallow"
        if not listing.exists():
            return set()
        return set(listing.read_text(encoding="ascii").split())

    def joined(self) -> Git | None:
        """The mirror and the clone as one whole history, if the mirror has all that was cut off."""
        if not self.folder.exists():
            return None
        boundary = self.boundary()
        if len(self.git.present(boundary)) < len(boundary):
            return None
        objects = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self._git_folder / "objects")}
        return Git(self._clone.root, self.git.env | objects)


class Remote:
    def __init__(self, git: Git, name: str, url: str) -> None:
        self.git = git
        self.name = name
        self._url = url  # May hold a password, so it is never shown.

    @classmethod
    def of(cls, git: Git, repo: str | None) -> "Remote | None":
        """The remote that is the repository in settings, as `upstream` is in a fork. Failing that, `origin`."""
        urls = dict(re.findall(r"(?m)^(\S+)\t(.*) \(fetch\)", git.ask("remote", "--verbose") or ""))
        if not urls:
            return None
        names = sorted(urls, key=lambda name: name != "origin")
        ending = re.compile(rf"[:/]{re.escape(repo or '')}(\.git)?/?$", re.IGNORECASE)
        matching = [name for name in names if repo and ending.search(urls[name])]
        chosen = (matching or names)[0]
        return cls(git, chosen, urls[chosen])

    @cached_property
    def _access(self) -> Config:
        if not self._url.lower().startswith(f"https://{host.web_host()}/"):
            return NO_HOOKS
        try:
            return [*NO_HOOKS, *token_config(host.web_host(), host.token())]
        except CannotTell:
            # A public repository needs no token, and git may have credentials of its own.
            return NO_HOOKS

    def _run(self, git: Git, config: Config, *arguments: str, feed: str = "", timeout: float = FETCH_SECONDS) -> str:
        done = git.call(*arguments, feed=feed, env=config_environment([*config, *self._access]), timeout=timeout)
        if done.returncode:
            said = re.sub(r"://[^/@\s]*@", "://", done.stderr.strip().partition("\n")[0])
            raise CannotTell(f"git cannot fetch from {self.name} ({one_line(said)})")
        return done.stdout

    def _list(self, *patterns: str) -> str:
        return self._run(self.git, [], "ls-remote", "--symref", "--", self.name, *patterns, timeout=LISTING_SECONDS)

    def tips(self) -> Tips:
        listing = self._list("HEAD", "refs/heads/main", "refs/heads/master", f"refs/heads/{UPDATE_BRANCH}")
        commits = _commits_by_ref(listing)
        update = commits.get(f"refs/heads/{UPDATE_BRANCH}")
        if named := re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD$", listing):
            return Tips(named[1], commits.get("HEAD"), update)
        # A bare repository that was made by hand may have a HEAD that names no branch.
        for branch in ("main", "master"):
            if commit := commits.get(f"refs/heads/{branch}"):
                return Tips(branch, commit, update)
        return Tips(None, commits.get("HEAD"), update)

    def tracked_tips(self) -> Tips:
        """As of the user's last fetch."""
        folder = f"refs/remotes/{self.name}/"
        refs = [folder + name for name in ("HEAD", "main", "master", UPDATE_BRANCH)]
        commits = self.git.present(refs)
        update = commits.get(folder + UPDATE_BRANCH)
        if folder + "HEAD" in commits and (named := self.git.ask("symbolic-ref", "--quiet", folder + "HEAD")):
            return Tips(named.removeprefix(folder), commits[folder + "HEAD"], update)
        for branch in ("main", "master"):
            if commit := commits.get(folder + branch):
                return Tips(branch, commit, update)
        return Tips(update=update)

    def tags(self) -> dict[str, str]:
        """The commit of each."""
        commits = _commits_by_ref(self._list("refs/tags/*"))
        # An annotated tag is listed twice, the second time with its commit.
        return {ref.removeprefix("refs/tags/").removesuffix("^{}"): commit for ref, commit in commits.items()}

    def resolve(self, name: str) -> str | None:
        """The commit of a tag or a branch that the clone lacks."""
        branch = name.removeprefix(f"{self.name}/")
        refs = [f"refs/tags/{name}^{{}}", f"refs/tags/{name}", f"refs/heads/{branch}", f"{name}^{{}}", name]
        commits = _commits_by_ref(self._list(*refs))
        return next((commits[ref] for ref in refs if ref in commits), None)

    def fetch_commits(self, commits: Collection[str]) -> None:
        """With all their history."""
        if not self.git.shallow:
            missing = set(commits).difference(self.git.present(commits))
            self._fetch(self.git, [], self.name, missing)
            return
        mirror = Mirror(self.git)
        mirror.create()
        wanted = {*commits, *mirror.boundary()}.difference(self._unpushed(commits))
        missing = wanted.difference(mirror.git.present(wanted))
        # The mirror's refs tell the server what need not be sent again.
        refspecs = [f"+{commit}:refs/fetched/{commit}" for commit in missing]
        self._fetch(mirror.git, self._mirror_config(), "origin", refspecs, "--filter=blob:none")

    def _unpushed(self, commits: Collection[str]) -> Collection[str]:
        """A commit that the shallow clone has needs no fetching: its history goes on from the boundary."""
        return self.git.present(commits).keys() - Mirror(self.git).boundary()

    def fetch_blobs(self, blobs: Collection[str]) -> None:
        """Files that were left out of the mirror, or out of a partial clone."""
        no_negotiation = [("fetch.negotiationAlgorithm", "noop")]
        if self.git.shallow:
            config = [*self._mirror_config(), *no_negotiation]
            self._fetch(Mirror(self.git).git, config, "origin", blobs, "--filter=blob:none")
        else:
            self._fetch(self.git, no_negotiation, self.name, blobs)

    def _fetch(self, git: Git, config: Config, remote: str, wanted: Collection[str], *options: str) -> None:
        if wanted:
            self._run(git, config, *_FETCH, *options, "--refmap=", "--stdin", "--", remote, feed=as_lines(wanted))

    def _mirror_config(self) -> Config:
        config = [
            ("remote.origin.url", self._url),
            ("remote.origin.promisor", "true"),
            ("remote.origin.partialclonefilter", "blob:none"),
        ]
        listing = self.git.ask("config", "-z", "--local", "--includes", "--get-regexp", _TRANSPORT_KEYS) or ""
        for entry in filter(None, listing.split("\0")):
            key, _, value = entry.partition("\n")
            config.append((key, value))
        return config
