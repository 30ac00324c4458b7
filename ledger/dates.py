"""Dates and times as people and spreadsheets spell them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
DATE = (
    rf"(?<![\w.])(?i:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}"
    rf"|\d\d?(?:st|nd|rd|th)?[ -]{_MONTH},?[ -]\d{{4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}})(?!\d)"
)


def parse_date(text: str) -> date:
    """Raises ValueError with a message fit for the user, also when day and month could be swapped."""
    text = text.strip()
    if len(text) == 10 and text[4] == text[7] == "-":
        with suppress(ValueError):
            return date.fromisoformat(text)
    if not re.fullmatch(DATE, text):
        raise ValueError(f"{text!r} is not a date; write it as YYYY-MM-DD")
    numbers = re.findall(r"\d+", text)
    if name := re.search(r"[a-z]{3}", re.sub(r"(?<=\d)(st|nd|rd|th)", "", text.lower())):
        year, month, day = int(numbers[1]), _MONTHS.index(name[0]) + 1, int(numbers[0])
    elif len(numbers[0]) == 4:
        year, month, day = map(int, numbers)
    else:
        first, second, year = map(int, numbers)
        if first != second and max(first, second) <= 12:
            raise ValueError(f"{text!r} could be day first or month first; write it as YYYY-MM-DD")
        month, day = sorted((first, second))
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError(f"{text!r} is not a day of the calendar; write it as YYYY-MM-DD") from None


def parse_time(text: str) -> datetime:
    """A moment; UTC unless it says otherwise."""
    text = re.sub(r"(?i)\s*(UTC|GMT|Z)$", "", text.strip())
    try:
        if found := re.fullmatch(rf"({DATE}),?[ Tt]+(\d\d?)(:.*?)\s*(?i:([ap])m)?", text):
            hour = int(found[2]) % 12 + 12 * (found[4] in "pP") if found[4] else int(found[2])
            moment = datetime.combine(parse_date(found[1]), time.fromisoformat(f"{hour:02}{found[3]}"))
        else:
            moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        cause = "could be day first or month first" if "day first" in str(error) else "is not a time"
        raise ValueError(f"{text!r} {cause}; write it as YYYY-MM-DDThh:mm:ssZ") from None
