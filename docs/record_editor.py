"""Record the animation at the top of the README: `python docs/record_editor.py`. It needs Playwright and Chromium."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

import hexq_graph as hq
import hexq_viz as viz

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.widget_host import mount_editors

OUTPUT_PATH = Path(__file__).parent / "editor.gif"
MAX_BYTES = 1_500_000
CURSOR_POINTS = [(0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)]


class Recorder:
    """Moves the mouse over an editor, and collects frames with a drawn cursor."""

    def __init__(self, editor_page):
        self.ui, self.page = editor_page, editor_page.page
        self.position, self.frames, self.durations = editor_page.locate_point(5, 3), [], []
        self.capture_screen(1200)

    def add_frame(self, milliseconds):
        frame, (x, y) = self.screen.copy(), self.position
        ImageDraw.Draw(frame).polygon([(x + dx, y + dy) for dx, dy in CURSOR_POINTS], "#111111", "white")
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def capture_screen(self, milliseconds):
        self.page.wait_for_timeout(400)
        self.screen = Image.open(io.BytesIO(self.ui.root.screenshot(animations="disabled"))).convert("RGB")
        self.add_frame(milliseconds)

    def move_cursor(self, target, frame_count=9):
        start = self.position
        for index in range(1, frame_count + 1):
            fraction = 1 - (1 - index / frame_count) ** 2
            self.position = [a + (b - a) * fraction for a, b in zip(start, target)]
            self.add_frame(40)
        self.page.mouse.move(*target)

    def drag_through(self, points, pause_milliseconds):
        """Press the button at the first of `points`, and release it at the last."""
        self.move_cursor(points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.capture_screen(120)
            self.move_cursor(point, 2)
        self.page.mouse.up()
        self.capture_screen(pause_milliseconds)

    def locate_element(self, label, fraction=0.5):
        box = self.ui.root.get_by_label(label, exact=True).bounding_box()
        return box["x"] + fraction * box["width"], box["y"] + box["height"] / 2

    def save_gif(self, path):
        """Use one palette for all frames, so that each stores only the pixels that change."""
        samples = [frame for frame, duration in zip(self.frames, self.durations) if duration > 500]
        sheet = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
        for index, frame in enumerate(samples):
            sheet.paste(frame, (0, index * frame.height))
        palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
        first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(path, save_all=True, append_images=others, duration=self.durations, loop=0, optimize=True)


def main():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-lcd-text"])
        page = browser.new_page(viewport={"width": 960, "height": 720})
        page.set_content("<!doctype html><body style='margin: 0'>")
        (ui,), _ = mount_editors(page, [viz.edit_model(hq.domains.four_rooms())])
        recorder = Recorder(ui)
        recorder.drag_through([ui.locate_point(1, 1)], 3000)
        recorder.drag_through([ui.locate_point(4, column) for column in range(7, 11)], 3000)
        recorder.drag_through([recorder.locate_element("Level 2: root")], 1600)
        recorder.drag_through([ui.locate_point(10, 6)], 2600)
        recorder.drag_through([recorder.locate_element("Level 2: root")], 600)
        recorder.drag_through([recorder.locate_element("slip", fraction) for fraction in (0.08, 0.17, 0.26)], 3500)
    recorder.save_gif(OUTPUT_PATH)
    if (size := OUTPUT_PATH.stat().st_size) > MAX_BYTES:
        raise SystemExit(f"{OUTPUT_PATH} has {size:,} bytes, and the limit is {MAX_BYTES:,}")


if __name__ == "__main__":
    main()
