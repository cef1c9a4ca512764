"""Headless Chromium for tests. Import `browser` and `visit` into a conftest."""

import shutil
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Page, sync_playwright

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@dataclass
class Visit:
    page: Page
    requests: list = field(default_factory=list)
    """Every address that the page asked for, its own included."""
    errors: list = field(default_factory=list)
    """Console errors, uncaught exceptions and dialogs."""


def launch(playwright):
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    if not found:
        pytest.skip("there is no chromium on PATH")
    return playwright.chromium.launch(executable_path=found, args=QUIET)


# Not for the session: while Playwright runs, its event loop keeps others from running here.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = launch(playwright)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a file or an address in a fresh page, and notes what the page does."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})

    def open_page(address):
        seen = Visit(context.new_page())
        seen.page.on("request", lambda request: seen.requests.append(request.url))
        seen.page.on("console", lambda m: m.type == "error" and seen.errors.append(m.text))
        seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
        seen.page.on("dialog", lambda d: (seen.errors.append(d.message), d.dismiss()))
        seen.page.goto(address if isinstance(address, str) else address.resolve().as_uri())
        return seen

    yield open_page
    context.close()
