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


@pytest.fixture(scope="module")
def tab(browser):
    """Tests share it, because starting one takes longer than most of them do."""
    return browser.new_page()


@pytest.fixture
def open_report(tab):
    """Opens a report. The test fails if the page logs, throws, shows an alert or asks for anything but itself."""
    opened, trouble = [], []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error),
        "dialog": lambda dialog: (trouble.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url in opened or trouble.append(request.url),
    }

    def open_page(path, address="", width=1280, color_scheme="light"):
        tab.set_viewport_size({"width": width, "height": 720})
        tab.emulate_media(media="screen", color_scheme=color_scheme)
        opened.append(f"{path.as_uri()}?{len(opened)}")  # a new address each time, so that the file is loaded afresh
        tab.goto(opened[-1] + address)
        wait_for_cards(tab)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    tab.evaluate("localStorage.clear()")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


@pytest.fixture(params=sorted(TASKS))
def task(request):
    return request.param


@pytest.fixture
def report(task, tmp_path):
    return story_report(tmp_path, task)
