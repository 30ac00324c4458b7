"""`night`: a clock from the logs of any other CI system."""

import pytest
from support.docs import blocks, follow
from support.history import clean, crashed, day, input_name, started

DATA = b"boom"


@pytest.fixture
def team(laptop):
    laptop.set('nights_from = ["log"]\nweeks = 1')
    laptop.commit()
    return laptop


def log(repo, text, name="fuzz.log"):
    return repo.outside(name, text)


def seeded(seed, target=None, **more):
    return clean(target, **more).replace("31337", str(seed))


def test_a_week_of_logs_opens_the_gate(team):
    for ago in range(7, 0, -1):
        team.run("gate", code=1)
        team.run("night", log(team, seeded(ago)), "--target", "csv", "--date", day(ago))
    team.commit()
    assert team.clone().status().clock == ("met", 7)
    team.run("gate")


def test_the_manuals_page_works(laptop):
    laptop.set(blocks("docs/other-ci.md", "toml")[0])
    laptop.write("../fuzz.log", clean())
    follow(laptop, "docs/other-ci.md")
    assert laptop.status().nights == {"csv": 1}


def test_log_names_its_own_targets_and_may_come_on_standard_input(team):
    said = team.run("night", "-", stdin=(clean("csv") + clean("json")).encode()).out
    assert team.status().nights == {"csv": 1, "json": 1}
    assert f"json: clean for 10 min on {day(0)}" in said


def test_one_log_counts_once_however_it_was_saved_or_bundled(team):
    text = clean("csv")
    team.run("night", log(team, text), "--date", day(3))
    copy = log(team, "\ufeff" + text.replace("\n", "\r\n") + "\r\n", "copy.txt")
    assert "counts only once" in team.run("night", copy, "--date", day(2)).out
    team.run("night", copy, log(team, clean("json")), "--date", day(1))
    assert team.status().nights == {"csv": 1, "json": 1}


def test_crash_exits_1_each_time_and_keeps_the_input_beside_the_log(team):
    path = log(team, crashed("csv", data=DATA, inline=False))
    team.outside(input_name(DATA), DATA)
    for _ in range(2):
        team.run("night", path, "--url", "https://ci.example/7", code=1)
    shown = team.json("show", team.status().ids[0])
    assert [each["url"] for each in shown["sightings"]] == ["https://ci.example/7"]
    assert (team.root / shown["input"]).read_bytes() == DATA


def test_log_cannot_name_any_file_as_its_input(team):
    team.outside("secret.txt", "hunter2")
    text = crashed("csv", data=DATA, inline=False).replace(input_name(DATA), "secret.txt")
    team.run("night", log(team, text), code=1)
    assert b"hunter2" not in b"".join(team.files().values())


def test_memory_error_stays_out_of_the_output_in_ci(team):
    team.env["CI"] = "true"
    ran = team.run("night", log(team, crashed("csv", "memory", "copy_cell")), code=1)
    assert "copy_cell" not in ran.text
    assert b"copy_cell" not in b"".join(team.files().values())


def test_shards_given_together_are_one_run(team):
    cut_off = [log(team, started("csv").replace("31337", str(seed)), f"{seed}.log") for seed in range(3)]
    assert "does not count" in team.run("night", log(team, clean("csv")), *cut_off).out
    assert team.status().nights == {"csv": 0}


def test_fix_is_proved_by_a_log_that_loaded_the_seed(team):
    team.run("night", log(team, crashed("csv", data=DATA)), "--date", day(2), code=1)
    team.write("fuzz/seeds/boom", DATA)
    team.write("src/read.rs", "checked\n")
    team.run("close", team.status().ids[0], "--fix", team.commit(), "--test", "tests/seeds.rs")
    loaded = f"INFO:        9 files found in {team.root.resolve()}/fuzz/seeds\n"
    team.run("night", log(team, clean("csv").replace("#12\t", f"{loaded}#12\t")), "--date", day(1))
    assert team.status().states == ["fixed"]


def test_says_how_to_let_logs_earn_nights(laptop):
    line = 'nights_from = ["schedule", "log"]'
    assert line in laptop.run("night", log(laptop, clean("csv"))).out
    assert laptop.status().nights == {}
    laptop.set(line)
    assert laptop.status().nights == {"csv": 1}


@pytest.mark.parametrize(
    ("text", "options", "says"),
    [
        ("make: Nothing to be done.\n", ("--target", "csv"), "no fuzzing engine"),
        ("", ("--target", "csv"), "no fuzzing engine"),
        (clean(), (), "--target"),
        (clean("json"), ("--target", "csv"), "a log of json"),
        (clean("csv"), ("--target", " "), "--target is empty"),
        (clean("csv"), ("--date", day(-1)), "future"),
        (clean("csv"), ("--commit", "1234567" * 5), "no commit"),
        (clean("csv"), ("--url", "javascript:alert(1)"), "--url"),
        (clean("csv"), ("absent.log",), "absent.log is not a file"),
    ],
)
def test_bad_input_writes_nothing(team, text, options, says):
    team.refuses("night", log(team, text), *options, says=says)


def test_log_that_cannot_be_used_costs_the_runs_nights_but_not_its_crash(team):
    unbuilt = log(team, "error: could not compile `widget`\n", "json.log")
    good = log(team, clean("xml"), "xml.log")
    team.refuses("night", unbuilt, good, says="json.log")
    assert "json.log" in team.run("night", log(team, crashed("csv"), "csv.log"), unbuilt, good, code=1).err
    status = team.status()
    assert (status.kinds, list(status.nights)) == (["panic"], ["csv"])


def test_advice_for_a_log_with_no_times_lets_it_count(team):
    team.set('[[fuzzer]]\njob = "log"\ntarget = "layout"\nclean = "0 mismatches"')
    team.run("night", log(team, "0 mismatches\n"), "--target", "layout", "--date", day(1))
    advice = team.run("gate", code=1).out
    team.set("[targets" + advice.partition("[targets")[2].partition("  pass")[0])
    assert team.status().nights == {"layout": 1}
