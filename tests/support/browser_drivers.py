"""One small interface to a page in Chromium (Playwright) or Firefox (Selenium), with real mouse and keyboard events."""

import shutil
import time

from selenium import webdriver
from selenium.webdriver.common.keys import Keys

TIMEOUT_SECONDS = 30
VISIBLE_TAB = "section:not([hidden])"
FIND_CENTRE = """([selector, text]) => {
  const element = [...document.querySelectorAll(selector)].find(
    (candidate) => candidate.checkVisibility() && candidate.textContent.includes(text));
  if (!element.closest("svg")) element.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}"""


class Driver:
    """The actions that are built on `evaluate_script` and `click_at`."""

    def wait_until(self, function, argument=None):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self.evaluate_script(function, argument):
            assert time.monotonic() < deadline, f"timeout while waiting for {function}"
            time.sleep(0.05)

    def wait_for_picture(self):
        self.wait_until("(tab) => !!document.querySelector(`${tab} .stage > svg[viewBox]`)", VISIBLE_TAB)
        self.evaluate_script("async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame); }")

    def click_selector(self, selector, text=""):
        """Click the first visible element that matches `selector` and contains `text`."""
        self.click_at(*self.evaluate_script(FIND_CENTRE, [selector, text]))

    def click_element(self, element_id):
        self.click_selector(f'{VISIBLE_TAB} .stage [data-id="{element_id}"]')

    def get_texts(self, selector):
        """Return the text of each match in the visible tab."""
        function = "(selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent)"
        return self.evaluate_script(function, f"{VISIBLE_TAB} {selector}")

    def get_text(self, selector):
        return " ".join(self.get_texts(selector))

    def get_tab_name(self):
        return self.evaluate_script("() => document.querySelector('[aria-selected=true]').textContent")


class ChromiumDriver(Driver):
    def __init__(self, browser):
        # The colour scheme "null" disables emulation, which would override that of a frame.
        self.context = browser.new_context(offline=True, reduced_motion="reduce", color_scheme="null")
        self.page, self.errors = self.context.new_page(), []
        self.page.on("console", lambda message: self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.evaluate_script, self.click_at = self.page.evaluate, self.page.mouse.click
        self.open_url, self.reload, self.go_back = self.page.goto, self.page.reload, self.page.go_back
        self.press_key, self.close = self.page.keyboard.press, self.context.close

    def set_size(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def evaluate_in_frame(self, function):
        return self.page.frames[1].evaluate(function)


class GeckodriverService(webdriver.FirefoxService):
    def send_remote_shutdown_command(self):
        """Send nothing: geckodriver has no such command, and Selenium would leave its error response unclosed."""


class FirefoxDriver(Driver):
    def __init__(self):
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = shutil.which("firefox"), True
        options.add_argument("--headless")
        options.set_preference("network.dns.disabled", True)
        options.set_preference("ui.prefersReducedMotion", 1)
        self.driver = driver = webdriver.Firefox(options, GeckodriverService(shutil.which("geckodriver")))
        self.errors = []
        driver.script.add_javascript_error_handler(lambda entry: self.errors.append(entry.text))
        self.open_url, self.reload, self.go_back, self.close = driver.get, driver.refresh, driver.back, driver.quit

    def evaluate_script(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def click_at(self, x, y):
        actions = webdriver.ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(round(x), round(y)).click()
        actions.perform()

    def press_key(self, key):
        keys = {"PageDown": Keys.PAGE_DOWN, "ArrowRight": Keys.RIGHT, "Space": Keys.SPACE}
        webdriver.ActionChains(self.driver).send_keys(keys.get(key, key)).perform()

    def set_size(self, width, height):
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)

    def evaluate_in_frame(self, function):
        self.driver.switch_to.frame(0)
        try:
            return self.evaluate_script(function)
        finally:
            self.driver.switch_to.default_content()
