"""The HTML report, in headless Chromium."""

from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright
from support.history import History, day, job
from support.records import campaign_folder, round_lines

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


def report(project, count):
    history = History(12, targets=["csv", *(f"parser_{n}" for n in range(1, count))])
    history.crash(2, message="<script>alert(1)</script>")
    history.put(3, job("csv", "error: could not compile `widget`\n", "failure"))
    repo = project(history)
    repo.run("sync")
    repo.set('[criteria.campaign]\ntargets = ["csv"]')
    repo.run("import", campaign_folder(repo, "c", repo.commit()))
    repo.run("import", repo.outside("r.jsonl", round_lines(range(4))), "--round", "<i>r1")
    repo.run("report", "--out", "site")
    return history, repo.root / "site"


def test_report_is_read_by_keyboard_and_without_colour(project, browse):
    history, site = report(project, 3)
    page = browse(site / "index.html")
    assert page.inner_text("h1") == "Not met"
    assert page.locator("h2").all_inner_texts() == ["Nights", "Findings", "Effort", "Campaigns", "Rounds"]
    assert "<script>alert(1)</script>" in page.inner_text("details") and "<i>r1" in page.inner_text("main")
    assert page.locator("#calendar a[tabindex='0']").count() == 1
    page.locator("#calendar a[tabindex='0']").focus()
    symbols = set()
    for _ in range(2):
        symbols.add(page.inner_text(":focus"))
        page.keyboard.press("ArrowLeft")
    assert len(symbols | {page.inner_text(":focus")}) == 3
    assert f"csv, {day(3)}: not fuzzed: the target did not build" in page.inner_text("#reason")
    assert page.get_attribute(":focus", "href").endswith(f"/runs/{history.nights[3].id}")
    assert "1 blocking" in "".join(ElementTree.parse(site / "badge.svg").getroot().itertext())


def test_hundred_targets_fit_a_phone_in_light_and_dark(project, browse):
    _, site = report(project, 100)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = browse(site / "index.html", viewport={"width": 375, "height": 700}, color_scheme=scheme, has_touch=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.locator("#calendar tbody th").all_inner_texts()[0] == "csv"
        page.locator("#calendar a.crash").tap()
        assert "crash: csv-" in page.inner_text("#reason")
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
