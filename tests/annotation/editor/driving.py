"""Using the editor as a person does, with real pointer events.

Points are (x, y) in the image, where pixel (x, y) covers x to x + 1 and y to y + 1. So a polygon
through (10, 5), (30, 5), (30, 25), (10, 25) fills exactly `labels[5:25, 10:30]`.
"""

from playwright.sync_api import expect

PATIENCE = 60_000


def wait_until_editable(page):
    """Returns the name of the sample on screen."""
    page.wait_for_selector("body[data-state=editable]", state="attached")
    return page.locator("#name").inner_text()


def wait_until_saved(page):
    expect(page.locator("#saved")).to_have_attribute("data-state", "saved", timeout=PATIENCE)


def next_frame(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def on_screen(page, points, pane=0):
    """Where image points are in the window."""
    next_frame(page)
    scale, left, top = page.evaluate(
        """(pane) => {
            const surface = document.querySelectorAll(".surface")[pane];
            const { left, top } = surface.getBoundingClientRect();
            const [scale, , , , x, y] = surface.querySelector("g").getAttribute("transform")
                .slice("matrix(".length, -1).split(" ").map(Number);
            return [scale, left + x, top + y];
        }""",
        pane,
    )
    return [(left + x * scale, top + y * scale) for x, y in points]


def set_option(page, name, value):
    page.locator(f"[data-option={name}]").fill(str(value))
    page.locator("#stage").focus()


def click(page, point, pane=0, **options):
    page.mouse.click(*on_screen(page, [point], pane)[0], **options)


def drag(page, points, pane=0, button="left", release=True):
    first, *rest = on_screen(page, points, pane)
    page.mouse.move(*first)
    page.mouse.down(button=button)
    for point in rest:
        page.mouse.move(*point)
    if release:
        page.mouse.up(button=button)


def draw_polygon(page, points, pane=0, button="left"):
    page.keyboard.press("p")
    for point in on_screen(page, points, pane):
        page.mouse.click(*point, button=button)
    page.keyboard.press("Enter")


def draw_rectangle(page, left, top, right, bottom, **options):
    draw_polygon(page, [(left, top), (right, top), (right, bottom), (left, bottom)], **options)


def draw_stroke(page, points, size, pane=0, erase=False):
    """Covers the pixels whose centres are within `size` / 2 of the line.

    The points move to the nearest pixel centres for an odd size, and corners for an even one.
    """
    page.keyboard.press("e" if erase else "b")
    set_option(page, "size", size)
    drag(page, points, pane)


def submit(page):
    """Returns the next sample's name, or None when the editor has closed for lack of one."""
    with page.expect_response("**/submit") as answer:
        page.keyboard.press("Control+Enter")
    assert answer.value.ok, answer.value.text()
    page.wait_for_selector("body:not([data-state=busy])", state="attached")
    return wait_until_editable(page) if page.locator("#stage").count() else None


def hold_back(page, pattern):
    """The requests that match, which wait until they are told to continue."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def first_of(page, held):
    while not held:
        next_frame(page)
    return held[0]


def let_through(page, route):
    with page.expect_event("requestfinished", lambda request: request == route.request):
        route.continue_()
    next_frame(page)
