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
FEW_FRAMES = """
    window.requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 120);
    window.cancelAnimationFrame = clearTimeout;
    // No test looks at the scene's pixels, which are slow to fill without a GPU.
    for (const kind of ["Arrays", "Elements", "ArraysInstanced", "ElementsInstanced"])
        WebGL2RenderingContext.prototype["draw" + kind] = () => {};
"""
SCENE_NODE = """([name, field]) => {
    if (field === "position") return window.__viserMutable.nodePoseData[name].position;
    const node = window.__viserSceneTree.getState()[name];
    return node[field] ?? node.message.props[field].length;
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    playwright.expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


class Tab:
    """Notes each error of its page, and each attempt to load from anywhere but this machine."""

    def __init__(self, browser, size):
        width, height = self.size = size
        self.problems, self.dashboard = [], None
        self.context = browser.new_context(
            viewport={"width": width, "height": height},
            device_scale_factor=0.25,
            has_touch=width < height,
        )
        self.context.add_init_script(FEW_FRAMES)
        self.page = page = self.context.new_page()
        page.set_default_timeout(PATIENCE)
        local, note = re.compile(r"data:|(blob:)?http://127\.0\.0\.1:"), self.problems.append
        self.context.on("request", lambda r: local.match(r.url) or note(r.url))
        page.on("console", lambda m: "Content Security" in m.text and note(m.text))
        page.on("pageerror", lambda error: note(error))


@pytest.fixture(scope="module")
def open_tabs():
    return []


@pytest.fixture
def tab(browser, open_tabs, request):
    """The last test's tab, as a page takes seconds to load, unless this test needs another size.

    The size may be a parameter, and an upright one is a touch screen.
    """
    size = getattr(request, "param", (1366, 768))
    if open_tabs and open_tabs[0].size != size:
        open_tabs.pop().context.close()
    if not open_tabs:
        open_tabs.append(Tab(browser, size))
    open_tabs[0].problems.clear()
    yield open_tabs[0]
    assert not open_tabs[0].problems


@pytest.fixture
def page(tab):
    return tab.page


class Screen:
    """What a person does with a page, and sees on it."""

    def __init__(self, page):
        self.page, self.news, self.problems = page, page.locator("#news"), page.locator("#problems")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def field(self, label):
        """The box beside a label."""
        beside = f'//label[normalize-space()="{label}"]/following::input[not(@type="hidden")]'
        return self.page.locator(beside).first

    def type(self, label, text):
        self.field(label).press("Control+a")
        self.page.keyboard.type(text + "\n")

    def choose(self, label, option):
        self.field(label).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def see(self, pattern):
        text = self.page.get_by_text(re.compile(pattern)).first
        playwright.expect(text).to_be_visible()
        return text

    def hear(self, pattern, good=True):
        """`good` is None where the news may be either, as of a board that may still roll."""
        playwright.expect(self.news).to_contain_text(re.compile(pattern))
        if good is not None:
            playwright.expect(self.news).to_have_class("" if good else "bad")

    def is_grey(self, pattern):
        playwright.expect(self.see(pattern)).to_have_css("opacity", "0.35")

    def in_scene(self, name, field="visibility"):
        """An attribute of a node of the 3D scene, as viser's page has it."""
        return self.page.evaluate(SCENE_NODE, [name, field])

    def stop_is_in_view(self):
        box, size = self.button("Stop").bounding_box(), self.page.viewport_size
        centre = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
        on_top = self.page.evaluate("([x, y]) => document.elementFromPoint(x, y).id", centre)
        return on_top == "stop" and box["height"] >= 44 and centre[1] < size["height"]

    def misses(self, node):
        """Wait until the bar names a node as lost. `test_bar.py` checks how soon it does."""
        words = "node does not" if node == "dashboard" else rf"\b{node} (has fallen|is dead)"
        playwright.expect(self.problems).to_contain_text(re.compile(words))

    def shows_state(self, state):
        playwright.expect(self.page.locator("#state")).to_have_text(state)

    def stop(self, answer, good=True):
        self.press("Stop")
        self.hear(answer, good)
        self.shows_state("stopped")

    def resume(self):
        self.press("Resume")
        self.hear("^Resumed")


@pytest.fixture
def screen(page):
    return Screen(page)


@pytest.fixture
def open_dashboard(tab, page):
    def open_dashboard(process):
        if tab.dashboard is process:
            return
        process.wait_for("dashboard is at", timeout=120)
        url = re.search(r"dashboard is at (http://[\d.:]+)", process.output)[1]
        page.goto(f"{url}/?fixedDpr=0.1")  # a coarse 3D view costs a hundredth of the time
        page.locator("#root input").first.wait_for(state="attached")
        page.add_style_tag(content=".mantine-Notifications-root {display: none}")  # of the slow 3D
        tab.dashboard = process

    return open_dashboard
