"""Following a page of docs/ in a browser. Whatever a walk uses, that page must name in bold."""

import re
from pathlib import Path

from tests.factories import PASSWORD

PATIENCE = 120_000


class Tutorial:
    def __init__(self, name):
        text = (Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8")
        self.text = " ".join(text.split())

    def named(self, name):
        assert f"**{name}**" in self.text
        return name

    def press(self, within, name):
        # A control's name may end in its key.
        label = re.compile(rf"^{re.escape(self.named(name))}( [A-Z]| Enter)?$")
        buttons, links = (within.get_by_role(role, name=label) for role in ("button", "link"))
        buttons.or_(links).first.click(timeout=PATIENCE)

    def field(self, page, name):
        return page.get_by_label(self.named(name), exact=True)

    def download(self, page, name, folder, within=None):
        with page.expect_download() as started:
            self.press(within or page, name)
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path

    def upload(self, page, name, path):
        with page.expect_file_chooser() as chooser:
            self.press(page, name)
        chooser.value.set_files(path)

    def create_account(self, page, link, name, button="Create account"):
        page.goto(link)
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password again").fill(PASSWORD)
        self.press(page, button)
