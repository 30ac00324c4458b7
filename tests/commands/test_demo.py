"""The demo tells its story through the real code, and touches nothing outside its own folder."""

from support.repo import Repo


def test_demo_catches_a_wrong_fix_and_leaves_the_home_folder_alone(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[commit]\ngpgsign = true\n")
    user = Repo(tmp_path)
    user.env["HOME"] = str(home)
    shown = user.run("demo", "--out", tmp_path / "demo").out
    story = ["Earliest release: 2026-11-25", "stopped by 2 findings", "is regressed", "2 replayed", "met on 2026-12-03"]
    places = [shown.index(words) for words in story]
    assert places == sorted(places)
    assert "Warning" not in shown
    assert [path.name for path in home.iterdir()] == [".gitconfig"]
