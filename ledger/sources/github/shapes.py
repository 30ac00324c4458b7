"""The parts of GitHub's answers that we use. Anything that the specification lets be null or absent is so here."""

from typing import TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from ledger.errors import CannotTell
from ledger.model.evidence import Commit


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Reference(Shape):
    id: int


class Repository(Reference):
    full_name: str
    private: bool
    default_branch: str


class Run(Reference):
    run_number: int
    run_attempt: int = 1
    event: str
    status: str | None = None
    head_branch: str | None = None
    head_sha: Commit
    head_repository: Reference | None = None
    path: str = ""  # Of the workflow's file, perhaps followed by @ref.
    html_url: str
    created_at: AwareDatetime
    run_started_at: AwareDatetime | None = None  # A re-run resets it.

    @property
    def workflow(self) -> str:
        return self.path.partition("@")[0].rpartition("/")[2]

    def url_of(self, attempt: int) -> str:
        if attempt == 1:
            return self.html_url
        return f"{self.html_url}/attempts/{attempt}"


class Step(Shape):
    name: str
    conclusion: str | None = None
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None


class Job(Reference):
    name: str
    status: str
    conclusion: str | None = None
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None
    steps: tuple[Step, ...] | None = None

    @property
    def never_ran(self) -> bool:
        """It was skipped, or no runner took it."""
        return self.conclusion == "skipped" or (self.conclusion == "cancelled" and not self.steps)

    @property
    def runner_lost(self) -> bool:
        """No runner saw it through. GitHub then fails the job without failing any step."""
        if self.conclusion in ("success", "skipped"):
            return False
        if self.never_ran or self.conclusion is None:
            return True
        if self.steps is None:
            return False
        conclusions = {step.conclusion for step in self.steps}
        return None in conclusions or conclusions <= {"success", "skipped"}


class Artifact(Reference):
    name: str
    size_in_bytes: int = 0
    expired: bool = False
    created_at: AwareDatetime | None = None


S = TypeVar("S", bound=Shape)


def shaped(shape: type[S], data: object) -> S:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise CannotTell(f"GitHub's {shape.__name__.lower()} has no usable {field}. Check GITHUB_API_URL.") from None
