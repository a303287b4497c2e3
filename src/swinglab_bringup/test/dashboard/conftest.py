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
DESK, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 720}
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

    def __init__(self, browser):
        self.problems, self.dashboard = [], None
        self.context = browser.new_context(viewport=DESK, device_scale_factor=0.25, has_touch=True)
        self.context.add_init_script(FEW_FRAMES)
        self.page = page = self.context.new_page()
        page.set_default_timeout(PATIENCE)
        local, note = re.compile(r"data:|(blob:)?http://127\.0\.0\.1:"), self.problems.append
        self.context.on("request", lambda r: local.match(r.url) or note(r.url))
        page.on("console", lambda m: "Content Security" in m.text and note(m.text))
        page.on("pageerror", lambda error: note(error))


@pytest.fixture(scope="module")
def open_tab(browser):
    return Tab(browser)


@pytest.fixture
def tab(open_tab):
    """The last test's tab, as a page takes seconds to load."""
    open_tab.problems.clear()
    open_tab.page.set_viewport_size(DESK)
    yield open_tab
    assert not open_tab.problems


@pytest.fixture
def page(tab):
    return tab.page


class Screen:
    """What a person does with a page, and sees on it."""

    def __init__(self, page):
        self.page, self.news, self.problems = page, page.locator("#news"), page.locator("#problems")

    def become_a_phone(self):
        self.page.set_viewport_size(PHONE)
        self.page.locator('#root [style="width: 20em;"]').wait_for()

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
        self.page.keyboard.press("Delete")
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

    def does(self, pattern, good=True):
        """Wait for the arbiter's account of the robot."""
        activity = self.page.locator("#activity")
        playwright.expect(activity).to_contain_text(re.compile(pattern))
        playwright.expect(activity).to_be_in_viewport(ratio=1)
        if good is not None:
            playwright.expect(activity).to_have_class("" if good else "bad")

    def is_grey(self, pattern):
        playwright.expect(self.see(pattern)).to_have_css("opacity", "0.35")

    def in_scene(self, name, field="visibility"):
        """An attribute of a node of the 3D scene, as viser's page has it."""
        return self.page.evaluate(SCENE_NODE, [name, field])

    def in_scene_is(self, name, visible):
        self.page.wait_for_function(
            f"(node) => ({SCENE_NODE})(node) === {str(visible).lower()}", arg=[name, "visibility"]
        )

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
        page.locator("#root .mantine-TextInput-input").first.wait_for(state="attached")
        page.add_style_tag(content=".mantine-Notifications-root {display: none}")  # of the slow 3D
        tab.dashboard = process

    return open_dashboard
