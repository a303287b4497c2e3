import re
import shutil

import pytest

pytest.importorskip("viser")
playwright = pytest.importorskip("playwright.sync_api")

PATIENCE = 90_000  # ms: the scene is drawn in software, on a machine that may be busy
OFFLINE = [
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    playwright.expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A tab that fails its test if it throws, or tries to load from anywhere but this machine."""
    problems = []
    size = {"viewport": {"width": 1100, "height": 1200}, "device_scale_factor": 0.25}
    with browser.new_context(**size) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        local = re.compile(r"data:|(blob:)?http://127\.0\.0\.1:")
        context.on("request", lambda r: local.match(r.url) or problems.append(r.url))
        page.on("console", lambda m: "Content Security" in m.text and problems.append(m.text))
        page.on("pageerror", lambda error: problems.append(error))
        yield page
    assert not problems


@pytest.fixture
def open_dashboard(page):
    def open_dashboard(process):
        process.wait_for("dashboard is at", timeout=120)
        url = re.search(r"dashboard is at (http://[\d.:]+)", process.output)[1]
        page.goto(f"{url}/?fixedDpr=0.1")  # a coarse 3D view costs a hundredth of the time
        playwright.expect(page.get_by_role("button", name="Stop", exact=True)).to_be_visible()
        return url

    return open_dashboard
