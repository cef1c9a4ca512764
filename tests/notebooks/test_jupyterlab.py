"""The explorer in headless Chromium, inside the JupyterLab that `lab notebook` starts."""

from playwright.sync_api import expect

import lab
from tests.notebooks import jupyter
from tests.report import kit

WORD = kit.MARKUP + kit.CHINESE


def test_a_user_filters_picks_and_edits(visit, tmp_path):
    workspace, base = tmp_path / "workspace", kit.baseline(WORD)
    tasks = kit.record(tmp_path / "tasks", base)
    lab.replay(tasks, base, kit.capped(base, 20)).save(workspace / "results")
    jupyter.write(
        workspace / "try.ipynb",
        'import lab\nexplorer = lab.open_replay("results").explore(sample=8)\nexplorer',
        'print("kept:", explorer.result.wins["kept"])',
    )
    with jupyter.serving(workspace, tmp_path / "jupyter") as (address, token):
        seen = visit(f"{address}lab/tree/try.ipynb?token={token}")
        page, explorer = seen.page, seen.page.locator(".explorer")
        jupyter.run_cell(page, 0)
        score, timeline = explorer.locator("[data-part=score]"), explorer.get_by_label("Timeline")
        rows = explorer.locator(".attempts-page tbody tr")

        def shows(element, text):
            expect(element).to_contain_text(text, timeout=jupyter.PATIENCE * 1000)

        shows(score, "It loses 4 wins")
        explorer.get_by_role("button", name="Next").click()
        shows(explorer, "11 to 20 of 27 attempts")

        explorer.get_by_role("combobox", name="Change").select_option(label="caught (2)")
        shows(explorer, "1 to 2 of 2 attempts")
        # To JupyterLab, these keys mean "delete the cell".
        explorer.get_by_role("combobox", name="Change").press_sequentially("dd")
        explorer.get_by_label("Search").fill(f"{kit.CHINESE}BAD3")
        shows(explorer, "1 to 1 of 1 attempt")
        rows.first.click()
        shows(timeline, f"Task {WORD}bad30")
        shows(timeline, "args.discount = 30")
        shows(timeline, "pseudonym:")

        menu = explorer.get_by_label("Rule to edit")
        menu.select_option(menu.locator("option", has_text="rule 1:").get_attribute("value"))
        cap = explorer.get_by_role("textbox", name="Then")
        cap.fill("25 +")
        cap.press("Enter")
        shows(explorer.get_by_role("alert"), "25 +")
        cap.fill("25")
        explorer.get_by_role("button", name="Score the edit").click()
        shows(score, "SAMPLE, NOT A VERDICT")
        shows(score, "PASS on all 27 tasks, as edited")
        shows(score, "4 fewer")
        jupyter.run_cell(page, 1)
        shows(page.locator(".jp-CodeCell").nth(1), "kept: 24")

        explorer.get_by_role("button", name="Undo").click()
        shows(score, "It loses 4 wins")

        assert explorer.locator("img, #own, mjx-container").count() == 0
        assert kit.SECRET not in page.content() and kit.PHONE not in page.content()
        assert "Jupyter news" not in page.content()
        assert [url for url in seen.requests if not url.startswith((address, "blob:"))] == []
        assert seen.errors == []

        settings = page.locator("#jupyter-config-data").text_content()
        assert '"news": {"disabled": true}' in settings and '"can_install": false' in settings
        page.close()
    assert (workspace / "1-tour.ipynb").is_file()
