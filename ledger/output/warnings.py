"""What will go wrong if nobody acts."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta

from ledger.model.evidence import Expiry
from ledger.rules.coverage import synced_on
from ledger.rules.findings import Finding
from ledger.rules.history import CLEAN, CRASH, cadence
from ledger.rules.results import attempt_key
from ledger.rules.standing import Standing
from ledger.store.ledger import Ledger
from ledger.text import plural, some

SOON, RETENTION = timedelta(days=14), timedelta(days=90)


def _stalled(standing: Standing) -> Iterator[str]:
    records, late = standing.records, defaultdict[tuple[int, int], list[str]](list)
    for name, target in records.active.items():
        every, max_gap = cadence(records.settings, name, {lane.workflow for lane in target.lanes})
        last = max(target.marks.rfind(CLEAN), target.marks.rfind(CRASH))
        missed = (standing.today - target.first).days - (last + every if last >= 0 else 0)
        if missed > 0:
            late[missed, max_gap].append(name)
    for (missed, max_gap), names in sorted(late.items(), reverse=True)[:3]:
        fate = f"{max_gap + 1 - missed} more will reset its count" if missed <= max_gap else "its count is at 0"
        yield f"{some(names)}: stalled, with no clean run for {plural(missed, 'night')}; {fate}."


def _inputs(ledger: Ledger, standing: Standing, restricted: list[Finding]) -> Iterator[str]:
    stored, today, check = ledger.stored("input"), standing.today, standing.records.check
    expires = {each.sighting: each.expires for each in ledger.load(Expiry, "expiry")}
    listed = set(check.attempts) if check and synced_on(standing.records) else None
    only_copy, expiring = [], dict[str, date]()
    for finding in restricted:
        ends = {}
        for each in finding.own:
            deleted = (
                check
                and listed is not None
                and each.date >= check.reach
                and attempt_key(each.run or 0, each.attempt) not in listed
            )
            ends[each.key] = date.min if deleted or not each.run else expires.get(each.key, each.date + RETENTION)
        last = max(ends.values(), default=date.min)
        if any(key in stored for key in ends):
            only_copy += [finding.id] if last <= today else []
        elif today <= last <= today + SOON and not (check and all(f"{key} input" in check.exhausted for key in ends)):
            expiring[finding.id] = last
    if expiring:
        yield (
            f"The input of {some(expiring)} is not saved on this machine, and will expire on GitHub on "
            f"{min(expiring.values())}. Run fuzz-ledger sync somewhere that keeps its private folder."
        )
    if only_copy:
        yield (
            f"{ledger.settings.private_folder} holds the only copy of the input of {some(only_copy)}. "
            "Back that folder up."
        )


def warnings(ledger: Ledger, standing: Standing) -> list[str]:
    records = standing.records
    found = [*(records.check.warnings if records.check else ()), *(() if standing.doubts else _stalled(standing))]
    if restricted := [finding for finding in standing.findings.values() if finding.restricted]:
        found += _inputs(ledger, standing, restricted)
    usual = ledger.workspace.findings / ".private"
    if usual != ledger.workspace.private and (usual / "inputs").is_dir():
        found.append(f"findings/.private still holds inputs. Move what is in it to {records.settings.private_folder}.")
    if strays := [
        name for name in records.settings.targets if records.history.targets and name not in records.history.targets
    ]:
        found.append(f"Settings for {some(strays)} have no effect: no scheduled run has a target of that name.")
    return found
