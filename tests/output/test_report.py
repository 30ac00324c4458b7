"""The HTML report, in headless Chromium."""

import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright
from support.history import History, clean, day, job
from support.records import campaign_folder, round_lines

from ledger.output.report import build

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture
def browse(tool):
    with sync_playwright() as playwright:
        browser, problems = playwright.chromium.launch(executable_path=tool("chromium"), args=QUIET), []

        def visit(path, **options):
            page = browser.new_page(**options)
            page.on(
                "request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url)
            )
            page.on("pageerror", problems.append)
            page.on("dialog", problems.append)
            page.goto(path.as_uri())
            return page

        yield visit
        browser.close()
    assert not problems


PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
HOSTILE = "<script>alert(1)</script>"
# Whether the element is on screen, with nothing on top of its middle.
IN_SIGHT = """element => {
    const box = element.getClientRects()[0];
    return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}"""


def written(repo):
    repo.run("report", "--out", "site")
    return repo.root / "site/index.html"


def troubled(project, targets=3, nights=45):
    """An old crash in json, which is waived. Then csv fails to build, and crashes."""
    history = History(nights, targets=["csv", "json", *(f"parser_{n}" for n in range(2, targets))])
    history.crash(nights - 1, "json", function="old")
    history.crash(2, message=HOSTILE)
    history.put(3, job("csv", "error: could not compile `widget`\n", "failure"))
    repo = project(history)
    old, new = repo.synced().ids
    repo.run("close", old, "--as", "wontfix", "--reason", "Harmless.")
    return history, repo, old, new


def in_sight(page, selector):
    return page.locator(selector).first.evaluate(IN_SIGHT)


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_first_screen_answers_and_nights_explain_themselves(project, browse, device):
    history, repo, _, new = troubled(project)
    page = browse(written(repo), **device)
    assert page.inner_text("h1") == "Not ready to ship"
    assert "and 28 are needed" in page.inner_text("header")
    assert new in page.inner_text("#obstacles")
    assert HOSTILE in page.inner_text("#obstacles")
    assert f"fuzz-ledger close {new} --fix" in page.inner_text("#next")
    assert "28 clean nights after" in page.inner_text("#earliest")
    assert all(in_sight(page, f"#{name} dd") for name in ("obstacles", "next", "earliest"))
    assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]

    page.locator(".recent td.m").click()
    assert f"csv, {day(3)}: not fuzzed" in page.inner_text("#reason")
    page.locator(".recent td.x").hover()
    assert in_sight(page, "#reason a")
    assert page.get_attribute("#reason a", "href").endswith(f"/runs/{history.nights[3].id}")

    page.locator(".recent td.x").click()
    page.click(f"#reason a:text('{new}')")
    assert page.url.endswith(f"#finding-{new}")
    assert in_sight(page, f"#finding-{new} summary")
    assert "1 blocking" in "".join(ElementTree.parse(repo.root / "site/badge.svg").getroot().itertext())


def test_calendar_by_keyboard_never_hides_the_focus(project, browse):
    _, repo, _, new = troubled(project)
    page = browse(written(repo), viewport=PHONE["viewport"])
    assert page.locator(".recent [tabindex='0']").count() == 1
    page.focus(".recent [tabindex='0']")
    page.keyboard.press("ArrowLeft")
    assert f"{day(2)}: crash: {new}" in page.inner_text("#reason")
    page.keyboard.press("Enter")
    assert page.inner_text(":focus") == new
    page.keyboard.press("Escape")
    symbols = set()
    for key in [*["ArrowLeft"] * 20, "Home", "ArrowDown", "End"]:
        symbols.add(page.inner_text(":focus"))
        page.keyboard.press(key)
        assert in_sight(page, ":focus")
        assert in_sight(page, "#reason p")
    assert len(symbols) == 3


def test_without_scripts_links_lead_to_reasons_and_to_an_old_crash(project, browse):
    _, repo, old, new = troubled(project)
    page = browse(written(repo), java_script_enabled=False, **DESKTOP)
    page.click(".recent td.m a")
    assert "not fuzzed" in page.inner_text(":target")
    assert page.locator(f".recent a[href='#finding-{old}']").count() == 0
    assert page.locator(f".months a[href='#finding-{old}']").count() == 1
    page.click(".recent th a:text('csv')")
    page.click(f":target a:text('{new}')")
    assert page.get_attribute(":target", "id") == f"finding-{new}"
    for link in page.locator("a[href^='#']").all():
        assert page.locator(f"[id='{link.get_attribute('href')[1:]}']").count() == 1


def test_worst_target_is_flagged_first_and_tables_sort_and_keep_their_labels(project, browse):
    history = History(8, targets=["csv", "json", "zip"])
    for ago in (3, 2, 1):
        history.put(ago, job("zip", clean("zip").replace("1500013", "150000")))
    repo = project(history)
    repo.run("sync")
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = browse(written(repo), color_scheme=scheme, **PHONE)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    assert page.locator(".sortable tbody th").all_inner_texts() == ["zip", "csv", "json"]
    assert "slowed" in page.inner_text("#target-zip")
    assert "slowed" in page.inner_text(".problems")
    page.click("button:text('Executions a second')", click_count=2)
    assert page.locator(".sortable tbody th").all_inner_texts()[-1] == "zip"
    label = page.locator("#target-zip td").last.evaluate("cell => getComputedStyle(cell, '::before').content")
    assert label == '"Findings"'


def test_unmet_campaign_gives_no_release_date(project, browse):
    repo = project(History(30))
    repo.run("sync")
    repo.set('[criteria.campaign]\ntargets = ["csv", "zip"]')
    repo.run("import", campaign_folder(repo, "c", repo.commit()))
    repo.run("import", repo.outside("r.jsonl", round_lines(range(4))), "--round", "<i>r1")
    page = browse(written(repo))
    assert page.inner_text("h1") == "Not ready to ship"
    assert page.inner_text("#earliest dd") == "Once the campaign is approved"
    assert page.locator("h2").all_inner_texts()[-3:] == ["Campaigns", "Rounds", "Effort"]
    assert "<i>r1" in page.inner_text("main")


def test_nights_that_are_not_synced_are_no_reset(project):
    repo = project(History(20, last=9))
    repo.run("sync")
    repo.commit()
    shutil.rmtree(repo.root / "findings/.cache")
    text = written(repo).read_text().partition("<body>")[2]
    assert "Cannot tell" in text
    assert "<strong>12</strong>, and 28" in text
    assert "reset" not in text


def test_restricted_finding_shows_no_text_even_on_the_machine_that_has_it(project):
    history = History(3)
    history.crash(2, kind="memory", function="secret_function")
    repo = project(history)
    (name,) = repo.synced().ids
    assert "secret_function" in repo.run("show", name).out
    text = written(repo).read_text()
    assert name in text
    assert "secret_function" not in text
    assert "heap-buffer" not in text


def test_page_gives_up_detail_to_stay_small_and_keeps_what_blocks(project, monkeypatch):
    _, repo, old, new = troubled(project, nights=20)
    whole = written(repo).read_text()
    monkeypatch.setattr(build, "MOST_BYTES", len(whole.encode()))
    monkeypatch.setattr(build, "_ROOMS", (build.Room(42, 400, 60), build.Room(7, 1, 1, 1)))
    small = written(repo).read_text()
    assert len(small) < len(whole)
    assert f'id="finding-{new}"' in small
    assert f"finding-{old}" not in small
    assert "no room for the oldest 1" in small


def test_project_without_nights_has_a_report(laptop):
    assert "No finding blocks" in written(laptop).read_text()
