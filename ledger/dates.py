"""Dates and times as people and spreadsheets spell them."""

import re
from datetime import UTC, date, datetime, time

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_SPELLINGS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2026-11-03
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",  # 23/11/2026 or 11/23/2026
    rf"{_DAY}[ -]{_MONTH},?[ -]\d{{4}}",  # 3 Nov 2026
    rf"{_MONTH} {_DAY},? \d{{4}}",  # November 3rd, 2026
)
# Finds a date in running text. It has no groups, so it can be part of a larger pattern.
DATE = rf"(?<![\w.])(?ai:{'|'.join(_SPELLINGS)})(?!\d)"

# `rest` is the minutes, and perhaps seconds and an offset.
_DATE_AND_TIME = rf"(?P<date>{DATE}),?[ Tt]+(?P<hour>\d\d?)(?P<rest>:.*?)\s*(?i:(?P<half>am|pm))?"


class AmbiguousDate(ValueError):
    """Day and month could be swapped, as in 03/11/2026. Guessing would move a finding by months."""


def parse_date(text: str) -> date:
    """Raises ValueError with a message fit for the user."""
    text = text.strip()
    if not re.fullmatch(DATE, text):
        raise ValueError(f"{text!r} is not a date; write it as YYYY-MM-DD")
    year, month, day = _year_month_day(text)
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError(f"{text!r} is not a day of the calendar; write it as YYYY-MM-DD") from None


def _year_month_day(text: str) -> tuple[int, int, int]:
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    if month_name := re.search("|".join(_MONTHS), text.lower()):
        day, year = numbers
        return year, _MONTHS.index(month_name[0]) + 1, day
    if text[:4].isdigit():
        year, month, day = numbers
        return year, month, day
    first, second, year = numbers
    if first != second and max(first, second) <= 12:
        raise AmbiguousDate(f"{text!r} could be day first or month first; write it as YYYY-MM-DD")
    return year, min(first, second), max(first, second)


def parse_time(text: str) -> datetime:
    """A moment in UTC, which is also the zone of one that names none. Raises ValueError as `parse_date` does."""
    text = re.sub(r"(?i)(UTC|GMT|Z)$", "", text.strip()).strip()
    try:
        moment = _moment(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except AmbiguousDate:
        raise AmbiguousDate(f"{text!r} could be day first or month first; write it as YYYY-MM-DDThh:mm:ssZ") from None
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time; write it as YYYY-MM-DDThh:mm:ssZ") from None


def _moment(text: str) -> datetime:
    found = re.fullmatch(_DATE_AND_TIME, text)
    if not found:
        return datetime.fromisoformat(text)
    hour = int(found["hour"])
    if found["half"]:
        hour %= 12
        if found["half"].lower() == "pm":
            hour += 12
    return datetime.combine(parse_date(found["date"]), time.fromisoformat(f"{hour:02}{found['rest']}"))
