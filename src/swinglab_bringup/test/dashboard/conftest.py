import re
import shutil
import time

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
"""
SCENE_NODE = """([name, field]) => {
    if (field === "position") return window.__viserMutable.nodePoseData[name].position;
    const node = window.__viserSceneTree.getState()[name];
    return node[field] ?? node.message.props[field].length;
}"""
WATCH = """words => {
    window.noticed = 0;
    const bar = document.getElementById("problems");
    const watch = new MutationObserver(() => {
        if (!RegExp(words).test(bar.textContent)) return;
        window.noticed = Date.now() / 1000;
        watch.disconnect();
    });
    watch.observe(bar, {childList: true});
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    playwright.expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser, request):
    """A tab that fails its test if it throws, or tries to load from anywhere but this machine.

    Its size may be a parameter, and an upright one is a touch screen.
    """
    problems = []
    width, height = getattr(request, "param", (1366, 768))
    size = {"viewport": {"width": width, "height": height}, "device_scale_factor": 0.25}
    size["has_touch"] = width < height
    with browser.new_context(**size) as context:
        context.add_init_script(FEW_FRAMES)
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        local = re.compile(r"data:|(blob:)?http://127\.0\.0\.1:")
        context.on("request", lambda r: local.match(r.url) or problems.append(r.url))
        page.on("console", lambda m: "Content Security" in m.text and problems.append(m.text))
        page.on("pageerror", lambda error: problems.append(error))
        yield page
    assert not problems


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
        """As a person would, who sees each key drawn. A busy page can drop the selection."""
        field = self.field(label)
        for _ in range(3):
            for key in ("Control+a", *text):
                field.press(key)
                self.page.evaluate("() => new Promise(requestAnimationFrame)")
            if field.input_value() == text:
                return
        pytest.fail(f"typing {text} in {label} gives {field.input_value()}")

    def choose(self, label, option):
        self.field(label).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def see(self, pattern):
        text = self.page.get_by_text(re.compile(pattern)).first
        playwright.expect(text).to_be_visible()
        return text

    def hear(self, pattern, good=True):
        playwright.expect(self.news).to_contain_text(re.compile(pattern))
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

    def notices(self, node, cause):
        """Call `cause`, and require the bar to name `node` as lost within 3 s of it."""
        words = "node does not" if node == "dashboard" else rf"\b{node} (has fallen|is dead)"
        self.page.evaluate(WATCH, words)
        cause()
        caused = time.time()
        assert self.page.wait_for_function("() => window.noticed").json_value() - caused < 3
        playwright.expect(self.problems).to_contain_text(re.compile(words))


@pytest.fixture
def screen(page):
    return Screen(page)


@pytest.fixture
def open_dashboard(page):
    def open_dashboard(process):
        process.wait_for("dashboard is at", timeout=120)
        url = re.search(r"dashboard is at (http://[\d.:]+)", process.output)[1]
        page.goto(f"{url}/?fixedDpr=0.1")  # a coarse 3D view costs a hundredth of the time
        page.locator("#root input").first.wait_for(state="attached")
        page.add_style_tag(content=".mantine-Notifications-root {display: none}")  # of the slow 3D
        return url

    return open_dashboard
