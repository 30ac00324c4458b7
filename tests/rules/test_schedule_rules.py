"""Rules 14 and 15: which night a run belongs to, and how often a schedule runs."""

from datetime import UTC, date, datetime

import pytest

from ledger.rules.schedule import Cron, cadence, days_between_runs, night_of

NOW = datetime(2026, 11, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    ("created", "crons", "night"),
    [
        ("2026-11-03T00:20Z", [Cron("33 23 * * *")], "2026-11-02"),
        ("2026-11-03T11:33Z", [Cron("33 23 * * *")], "2026-11-02"),
        ("2026-11-03T11:34Z", [Cron("33 23 * * *")], "2026-11-03"),
        ("2026-11-03T15:00Z", [Cron("43 1 * * *")], "2026-11-03"),
        ("2026-11-03T00:20Z", [Cron("33 23 * * *"), Cron("20 0 * * *")], "2026-11-03"),
        ("2026-11-03T00:19:59Z", [Cron("33 23 * * *"), Cron("20 0 * * *")], "2026-11-02"),
        ("2026-11-03T01:00Z", [Cron("30 18 * * *", "America/New_York")], "2026-11-02"),
        ("2026-11-03T09:00Z", [Cron("30 18 * * *", "America/New_York")], "2026-11-02"),
        ("2026-11-03T01:00Z", [Cron("33 23 * * *", "Nowhere/At_All")], "2026-11-03"),
        ("2026-11-03T01:00Z", [Cron("not a cron")], "2026-11-03"),
        ("2026-11-03T01:00+02:00", [], "2026-11-02"),
    ],
)
def test_a_run_belongs_to_the_date_of_its_slot(created, crons, night):
    assert night_of(datetime.fromisoformat(created), crons) == date.fromisoformat(night)


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("5 2 * * *", (1, 3)),
        ("0 * * * *", (1, 3)),
        ("5 2 * * 1-5", (1, 3)),
        ("5 2 * * 1-3", (1, 4)),
        ("5 2 * * 1,3,5", (2, 3)),
        ("5 2 * * 1,2,3,4", (1, 3)),
        ("5 2 * * 1,3,4", (2, 4)),
        ("5 2 * * 0", (7, 7)),
        ("5 2 1 * *", (7, 7)),
        ("not a cron", (1, 3)),
    ],
)
def test_cadence_follows_the_schedule_and_is_at_most_weekly(cron, expected):
    assert cadence([Cron(cron)], NOW) == expected


def test_every_day_of_two_years_is_looked_at():
    assert days_between_runs([Cron("59 23 * * *")], NOW) == [1] * 731
    assert days_between_runs([Cron("0 0 1 1 *")], NOW) == [365]
