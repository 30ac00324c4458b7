"""From a reading to what is stored of it: a result, and a sighting for each of its crashes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ledger.logs.outcome import Reading
from ledger.logs.signature import fingerprints
from ledger.model.evidence import Details, Fingerprint, Result


@dataclass(slots=True)
class Found:
    """One sighting, with the text and the input that are stored apart from its run."""

    fingerprint: Fingerprint
    target: str
    details: Details
    data: bytes | None = None

    def keep(self, data: bytes) -> None:
        self.data = data
        self.fingerprint = self.fingerprint.with_input(data)


def sightings(reading: Reading, job: int, commit: str, attempt: str) -> list[Found]:
    """Their keys come from the attempt, the job and the place in it, so reading a run again gives the same ones."""
    reports = [crash for crash in reading.crashes if crash.kind != "unexplained"]
    failures = [crash for crash in reading.crashes if crash.kind == "unexplained"]
    pairs = fingerprints(reports, reading.target, commit, f"{job} {reading.place}", attempt)
    pairs += fingerprints(failures, reading.target, commit, f"{job} {reading.step} {reading.target}", attempt)
    everything = []
    for crash, fingerprint in pairs:
        path, line = crash.location
        details = Details(
            sighting=fingerprint.key,
            title=crash.title,
            excerpt=crash.excerpt,
            engine=crash.engine or reading.engine,
            input_name=crash.input_name,
            path=path,
            line=line,
        )
        found = Found(fingerprint, reading.target, details)
        if crash.data is not None:
            found.keep(crash.data)
        everything.append(found)
    return everything


def result_of(reading: Reading, found: Sequence[Found], seed_folders: tuple[str, ...]) -> Result:
    return Result(
        target=reading.target,
        outcome=reading.outcome,
        named=reading.named,
        scope=reading.scope,
        step=reading.step,
        engine=reading.engine,
        cause=reading.cause,
        seconds=int(reading.seconds),
        executions=reading.executions,
        coverage=reading.coverage,
        start_coverage=reading.start_coverage,
        loaded=reading.loaded,
        kept=reading.kept,
        seed_folders=seed_folders,
        max_len=reading.max_len,
        crashes=tuple(each.fingerprint for each in found),
    )
