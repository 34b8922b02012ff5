"""Reading and working the page, as a reviewer would."""

import csv
import io
from pathlib import Path
from types import SimpleNamespace

from playwright.sync_api import Locator, Page, expect


def wait_for_cards(page: Page) -> None:
    page.locator("#cards[aria-busy=true]").wait_for(state="detached")


def shown(page: Page) -> list[str]:
    """The ids of the cards on this page of the list."""
    wait_for_cards(page)
    return page.locator(".card .id").all_text_contents()


def card(page: Page, example_id: str) -> Locator:
    return page.locator(".card").nth(shown(page).index(example_id))


def show(page: Page, direction: str) -> None:
    page.locator(f"[name=show][value={direction}]").check()


def follow(page: Page, link: Locator) -> None:
    """Click a link to a view, and wait until the page has acted on its new address."""
    page.evaluate("() => { window.followed = new Promise((done) => addEventListener('hashchange', () => done())) }")
    link.click()
    page.evaluate("() => window.followed")


def marks(within: Locator, side: str, mark: str) -> list[str]:
    return within.locator(f".line.{side} .prose .mark-{mark}:not(.tag)").all_text_contents()


def export_csv(page: Page) -> list[dict[str, str]]:
    with page.expect_download() as download:
        page.click("#csv")
    content = Path(download.value.path()).read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def export_waivers(page: Page, path: Path, reason: str = "Reviewed") -> Path:
    page.click("#waive")
    page.get_by_label("Reason").fill(reason)
    page.get_by_label("Owner").fill("the parsing team")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(path)
    expect(page.locator("dialog")).to_be_hidden()
    return path


def centres(marks: Locator) -> list[SimpleNamespace]:
    """Where each is on the screen, on which `y` grows downwards."""
    boxes = (mark.bounding_box() for mark in marks.all())
    return [SimpleNamespace(x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2) for box in boxes]


def sticks_out(page: Page) -> bool:
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
