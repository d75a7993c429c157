from playwright.sync_api import expect

import ascend_nb as anb
from tests.browser.lab import ask


def test_from_the_jobs_folder_to_its_late_rank(lab):
    cell = f"explorer = %ascend {anb.sample('job')}\nexplorer"
    with lab.notebook("%load_ext ascend_nb", cell) as page:
        late = page.get_by_role("table", name="Ranks").locator("tr", has_text="late (host)")
        expect(late).to_have_count(1)
        expect(late).to_contain_text("Rank 2")
        late.get_by_text("late (host)").click()
        expect(page.locator(".anb-profile .anb-heading summary").first).to_contain_text("rank2")
        assert ask(page, "explorer.selection") == "2"
