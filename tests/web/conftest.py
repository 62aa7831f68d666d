import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


# Not for the whole session: while Playwright runs, no other event loop can.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, tiny_server):
    """A new visitor's tab. It may raise no error, and fetch from no other server."""
    url, problems = f"http://{tiny_server.ready['http']}/", []
    with browser.new_context(base_url=url, has_touch=True) as context:
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda request: url in request.url or problems.append(request.url))
        context.route("**/v1/chat/completions", shorten)
        yield context.new_page()
    assert not problems


def shorten(route):
    """The tiny model never ends a reply by itself."""
    route.fallback(post_data={"max_tokens": 12} | route.request.post_data_json)
