"""The API's routes for commits and files, answered from a real repository."""

import base64
import subprocess

NOT_FOUND = 404, {"message": "Not Found"}
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class GitApi:
    def __init__(self, api):
        self.api = api
        self.world = api.world

    @staticmethod
    def replaces(route):
        return route.startswith(("GET /compare", "GET /commits", "GET /contents", "GET /git/"))

    def routes(self):
        return {
            "GET /commits": self.ancestors,
            r"GET /commits/(\w+)/pulls": self.pulls,
            "GET /commits/(.+)": self.commit,
            r"GET /compare/(.+)\.\.\.(.+)": self.compare,
            "GET /git/trees/(.+)": self.tree,
            "GET /contents/(.+)": self.contents,
            r"GET /pulls/(\d+)/files": self.pull_files,
        }

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.world.git, capture_output=True, check=False)
        return None if done.returncode else done.stdout.decode(errors="surrogateescape")

    def resolve(self, name):
        return (self.git("rev-parse", "--verify", "-q", f"{name}^{{commit}}") or "").strip()

    def log(self, *arguments):
        commits = []
        for entry in filter(None, self.git("log", "-z", "--format=%H%n%P%n%aI%n%cI%n%B", *arguments).split("\0")):
            commit, parents, authored, committed, message = entry.split("\n", 4)
            description = {"message": message.strip(), "author": {"date": authored}, "committer": {"date": committed}}
            commits.append(
                {"sha": commit, "parents": [{"sha": each} for each in parents.split()], "commit": description}
            )
        return commits

    def files(self, base, head):
        files = []
        for line in self.git("diff-tree", "-r", base, head).splitlines():
            facts, _, path = line.partition("\t")
            *_, blob, status = facts.split()
            _, mark, patch = self.git("diff", base, head, "--", path).partition("\n@@")
            file = {"filename": path, "sha": blob, "status": "removed" if status == "D" else "modified"}
            files.append(file | ({"patch": "@@" + patch.rstrip("\n")} if mark else {}))
        return files

    def ancestors(self):
        commit = self.resolve(self.api.query["sha"])
        return self.api.paged(self.log(commit), dict) if commit else NOT_FOUND

    def pulls(self, commit):
        number = self.world.squashed.get(commit)
        return [self.api.pull(number)] if number else []

    def commit(self, name):
        if not (commit := self.resolve(name)):
            return 422, {"message": "No commit found"}
        return self.log("-1", commit)[0] | {"files": self.files(self.resolve(f"{commit}^") or EMPTY_TREE, commit)}

    def pull_files(self, number):
        commits = [commit for commit, pull in self.world.squashed.items() if pull == int(number)]
        return [file for each in commits or [self.world.merged[int(number)]] for file in self.commit(each)["files"]]

    def compare(self, base, head):
        base, head = self.resolve(base), self.resolve(head)
        fork = (self.git("merge-base", base, head) or "").strip()
        if not fork:
            return NOT_FOUND
        statuses = {(True, True): "identical", (True, False): "ahead", (False, True): "behind"}
        ahead = self.log("--reverse", "--topo-order", f"{base}..{head}")
        return {
            "status": statuses.get((fork == base, fork == head), "diverged"),
            "base_commit": {"sha": base},
            "total_commits": len(ahead),
            "commits": self.api.paged(ahead, dict),
            "files": self.files(fork, head),
        }

    def tree(self, name):
        listing = self.git("ls-tree", "-r", "-z", name)
        if listing is None:
            return NOT_FOUND
        lines = (line.replace("\t", " ", 1).split(" ", 3) for line in listing.split("\0") if line)
        return {"tree": [dict(zip(("mode", "type", "sha", "path"), line, strict=True)) for line in lines]}

    def contents(self, path):
        content = self.git("cat-file", "blob", f"{self.api.query.get('ref', 'HEAD')}:{path}")
        if content is None:
            return NOT_FOUND
        encoded = base64.b64encode(content.encode(errors="surrogateescape")).decode()
        return {"sha": "", "encoding": "base64", "content": encoded}
