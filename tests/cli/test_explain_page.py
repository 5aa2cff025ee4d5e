"""The page from `explain`, in Chromium."""

import io
import os
import re
import shutil

import pytest
from support import rows, run, text

playwright = pytest.importorskip("playwright.sync_api")
Image = pytest.importorskip("PIL.Image")

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
pytestmark = [pytest.mark.long, pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")]

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
SAMPLE = (
    "The Mock Turtle sighed, and didn't stop.\n"
    "אני כותב בשפת Python כבר שנים\u200f.\r\n"
    "أنا أكتب بلغة Rust منذ سنوات\n"
    "\n"
    "\t😀 \x1b[2J \\x1b \0 \u202e then Quixotic  \r"
    "</script><script>document.title = 'ran'</script><img src=x onerror=alert(1)>\n"
)
BOX = """([line, word]) => {
    const node = document.getElementById(`line-${line}`).firstChild, range = new Range();
    range.setStart(node, node.data.indexOf(word));
    range.setEnd(node, node.data.indexOf(word) + word.length);
    return range.getBoundingClientRect().toJSON();
}"""
FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


@pytest.fixture(scope="module")
def browser():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, chromium_sandbox=not is_root)


@pytest.fixture
def visit(browser):
    """Opens the page of a file, which must load nothing else and raise nothing."""
    contexts, faults = [], []

    def opened(path, **options):
        contexts.append(browser.new_context(permissions=["clipboard-read"], **options))
        page, address = contexts[-1].new_page(), path.with_suffix(".html").as_uri()
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(address)
        settle(page)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    data = SAMPLE.encode() + text(20_000) + text(13_000).replace(b"\n", b" ")
    return explained(tmp_path_factory.mktemp("page") / "a.txt", data)


def explained(path, data, *options):
    path.write_bytes(data)
    run("explain", path, "--html", path.with_suffix(".html"), *options)
    return path


def settle(page):
    for _ in range(2):
        page.evaluate(FRAME)


def middle(page, line, word):
    page.locator(f"#line-{line}").scroll_into_view_if_needed()
    settle(page)
    box = page.evaluate(BOX, [line, word])
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def tip(page):
    return re.sub("[\u2068\u2069]", "", page.locator("#tip").text_content())


def bits_in_tip(page):
    return float(tip(page).split()[-2])


def screenshot(page):
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def background(screen, box):
    """The commonest colour there."""
    corners = box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]
    return max(screen.crop(corners).getcolors(1 << 24))[1]


def stopwatch(page):
    """CPU time since the page's thread began, so that a busy machine does not count."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def seconds():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

    return seconds


def copied(page):
    page.keyboard.press("ControlOrMeta+C")
    return page.evaluate("navigator.clipboard.readText()")


def test_a_words_bits_by_mouse_finger_and_keyboard(visit, sample):
    costs = [row["bits"] for row in rows("explain", sample)]

    def expected(word):
        start = sample.read_bytes().index(word.encode())
        return f"“{word}”: {sum(costs[start : start + len(word.encode())]):.1f} bits"

    page, phone = visit(sample), visit(sample, **PHONE)
    for line, word in (1, "didn't"), (2, "Python"), (3, "بلغة"), (5, "Quixotic"):
        page.mouse.move(*middle(page, line, word))
        phone.touchscreen.tap(*middle(phone, line, word))
        assert tip(page) == tip(phone) == expected(word)

    page = visit(sample)
    while page.evaluate("document.activeElement.id") != "text":
        page.keyboard.press("Tab")
    assert tip(page) == expected("The")
    for key, word in ("ArrowDown", "אני"), ("ArrowUp", "The"):
        page.keyboard.press(key)
        assert tip(page) == expected(word)
    tips = [page.keyboard.press("ArrowRight") or tip(page) for _ in range(2)]
    assert expected("Mock") in tips
    page.set_viewport_size({"width": 800, "height": 300})
    last = int(page.locator("#text .group > :last-child").first.get_attribute("data-line"))
    page.mouse.click(*middle(page, last, page.locator(f"#line-{last}").text_content()[0]))
    for _ in range(12):
        page.keyboard.press("ArrowDown")
    playwright.expect(page.locator(f"#line-{last + 12}")).to_be_in_viewport()
    assert tip(page).startswith(f"“{page.locator(f'#line-{last + 12}').text_content()[:2]}")
    page.keyboard.press("Escape")
    assert not tip(page)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_each_shade_agrees_with_the_key(visit, sample, theme):
    page = visit(sample, color_scheme=theme)
    screen = screenshot(page)
    key = {
        int(swatch.text_content().rstrip("+")): background(screen, swatch.bounding_box())
        for swatch in page.locator("#key span").all()
    }
    assert len(set(key.values())) == 7 and (sum(key[0]) < 100) == (theme == "dark")
    middle(page, 20, "\n")
    screen, seen = screenshot(page), set()
    for line in range(11, 21):
        word = page.locator(f"#line-{line}").text_content().split()[0].strip(".")
        box = page.evaluate(BOX, [line, word])
        page.mouse.move(box["x"] + 3, box["y"] + 5)
        bits = bits_in_tip(page)
        least = max(least for least in key if least <= bits)
        assert background(screen, box) == key[least]
        seen.add(least)
    assert len(seen) >= 3


def test_a_text_without_surprise_stays_pale(visit, tmp_path):
    path = explained(tmp_path / "a.txt", text(5000), "--train", tmp_path / "a.txt")
    page = visit(path)
    assert page.locator("#key span").last.text_content() == "12+"


def test_right_to_left_lines_read_as_in_the_file(visit, sample):
    page = visit(sample)
    for line, words in (2, ["אני", "בשפת", "Python", "שנים"]), (3, ["أنا", "Rust", "سنوات"]):
        places = [middle(page, line, word)[0] for word in words]
        assert places == sorted(places, reverse=True)
    assert "\\" not in page.locator("#line-2").text_content()


def test_copying_gives_the_original_text(visit, sample):
    page = visit(sample)
    (x, y), (_, bottom) = middle(page, 1, "The"), middle(page, 6, "<")
    page.mouse.move(x, y)
    page.mouse.dblclick(x, y)
    assert copied(page) == "The"
    page.keyboard.down("Shift")
    page.mouse.click(1100, bottom)
    page.keyboard.up("Shift")
    assert copied(page).rstrip("\n") == SAMPLE.rstrip("\n")
    page.keyboard.press("ControlOrMeta+A")
    assert copied(page).encode() == sample.read_bytes()


def test_only_the_pages_own_script_runs(visit, sample, browser):
    assert visit(sample).title().endswith("a.txt: where the bits go")
    page = browser.new_page()
    intruder = "<script>document.title = 'ran'</script></body>"
    page.set_content(sample.with_suffix(".html").read_text("utf-8").replace("</body>", intruder))
    assert page.title() != "ran"
    page.close()


def test_on_a_phone_the_key_and_the_way_back_stay_in_view(visit, sample):
    page = visit(sample, **PHONE)
    (link := page.locator(".listed a").last).tap()
    settle(page)
    line = page.locator(f"#line-{link.text_content()}")
    for part in line, page.locator("#key"):
        playwright.expect(part).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    middle(page, 1, "The")
    assert page.evaluate(BOX, [1, "The"])["x"] < 50
    page.locator("#text .group").last.scroll_into_view_if_needed()
    page.get_by_text("Back to the list").tap()
    playwright.expect(page.locator("#list")).to_be_in_viewport()


@pytest.mark.parametrize("line_end", [b"\n", b" "])
def test_four_megabytes_open_and_scroll(visit, tmp_path, line_end):
    half = text(2_000_000).replace(b"\n", line_end)
    data = half + b" QUIXOTIC ZEPHYRS VEX JUMBO CLERKS " + half
    path = explained(tmp_path / "a.txt", data, "-m", "order:k=0")
    assert path.with_suffix(".html").stat().st_size < 5 * len(data)
    page = visit(path)
    seconds = stopwatch(page)
    assert 0 < (opening := seconds()) < 3
    for _ in range(10):
        page.evaluate(f"scrollBy(0, 300), {FRAME}")
    assert (seconds() - opening) / 10 < 0.1
    page.locator(".listed a").first.click()
    settle(page)
    top = page.evaluate("""() => {
        const rows = [...document.querySelectorAll("#text .group > div")];
        const node = rows.find((row) => row.textContent.includes("ZEPHYRS")).firstChild;
        const range = new Range();
        range.setStart(node, node.data.indexOf("ZEPHYRS"));
        return range.getBoundingClientRect().top / innerHeight;
    }""")
    assert 0 < top < 1
