"""A minimal anywidget host: a Playwright page whose widget models call an `Editor` in this process."""

import json

_MOUNT_SCRIPT = """async ({ index, state }) => {
  const listeners = [];
  const emit = (name, value) => listeners.filter(([other]) => other === name).forEach(([, call]) => call(value));
  const model = {
    get: (name) => state[name],
    set: (name, value) => (state[name] = value),
    save_changes() {},
    on: (name, call) => listeners.push([name, call]),
    off() {},
    async send(request) {
      await window.replyGate;
      const { view, reply } = JSON.parse(await window.handleRequest(index, request));
      if (view !== state._view) emit("change:_view", (state._view = view));
      emit("msg:custom", reply);
    },
  };
  document.head.append(Object.assign(document.createElement("style"), { textContent: state._css }));
  const module = await import(URL.createObjectURL(new Blob([state._esm], { type: "text/javascript" })));
  module.default.render({ model, el: document.body.appendChild(document.createElement("div")) });
}"""


class EditorPage:
    """A page object for one editor. It works in any host."""

    def __init__(self, page, index=0):
        self.page, self.root = page, page.locator(".hexq-editor").nth(index)
        self.status, self.panel = self.root.locator(".editor-status"), self.root.locator("aside")

    def locate_point(self, row, column):
        """Return the page coordinates of a point of the grid. Whole numbers are the centre of a cell."""
        return self.root.locator(".board > svg").evaluate(
            """(svg, [row, column]) => {
              const { x, y } = new DOMPoint((column + 0.5) * 40, (row + 0.5) * 40).matrixTransform(svg.getScreenCTM());
              return [x, y];
            }""",
            [row, column],
        )

    def click_point(self, row, column):
        self.page.mouse.click(*self.locate_point(row, column))

    def drag_between(self, start, end, step_count=1):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=step_count)
        self.page.mouse.up()

    def click_button(self, name):
        self.root.get_by_role("button", name=name).first.click()

    def wait_for_serial(self, serial):
        """Wait until the view with this serial number is painted. Each edit, undo or redo adds 1."""
        self.root.and_(self.page.locator(f'[data-serial="{serial}"]')).wait_for()

    def get_measure(self, name):
        return self.root.locator(f'[data-measure="{name}"] b').text_content()


def mount_editors(page, editors):
    """Render `editors` in `page`. Return their page objects, and the list that records their requests."""
    requests = []

    def handle_request(index, request):
        editor, replies = editors[index], []
        requests.append(request)
        editor.send = replies.append
        editor._handle_request(editor, request, [])
        return json.dumps({"view": editor._view, "reply": replies[0]}, allow_nan=False)

    page.expose_function("handleRequest", handle_request)
    for index, editor in enumerate(editors):
        names = ("_esm", "_css", "_settings", "_view", "revision")
        state = json.loads(json.dumps({name: getattr(editor, name) for name in names}, allow_nan=False))
        page.evaluate(_MOUNT_SCRIPT, {"index": index, "state": state})
    return [EditorPage(page, index) for index in range(len(editors))], requests
