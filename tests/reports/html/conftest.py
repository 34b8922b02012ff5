import os
import shutil

import pytest

from regress.tasks import TASKS
from tests.reports.html.pages import wait_for_cards
from tests.reports.html.stories import story_report


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_report(browser):
    """Opens a report. The test fails if the page logs, throws, shows an alert or asks for anything but itself."""
    contexts, trouble = [], []

    def open_page(path, address="", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri() + address)
        wait_for_cards(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []


@pytest.fixture(params=sorted(TASKS))
def task(request):
    return request.param


@pytest.fixture
def report(task, tmp_path):
    return story_report(tmp_path, task)
