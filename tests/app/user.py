"""Someone at a browser, who has only keys, clicks and files."""

import base64
import time

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

_IS_SETTLED = """
return document.readyState === "complete" && !document.querySelector("[aria-busy=true], #job")
  && [...document.images].every(image => image.complete)
"""
# With a visible name, or else the first whose name starts so.
_NAMED = """
const named = [...document.querySelectorAll("button, summary, a, label.tick")]
  .filter(each => each.checkVisibility()).map(each => [each.innerText.trim(), each]);
return (named.find(([name]) => name === arguments[0])
  ?? named.find(([name]) => name.startsWith(arguments[0])))?.[1];
"""
_PLACE_OF_ROW = """
const canvas = document.getElementById("canvas");
canvas.scrollIntoView({ block: "center" });
const [, left, top] = JSON.parse(canvas.dataset.points).find(([row]) => row === arguments[0]);
return [(left - 0.5) * canvas.clientWidth, (top - 0.5) * canvas.clientHeight];
"""


class User:
    def __init__(self, browser, address, folder):
        """`folder` takes the downloads."""
        self.browser, self.address, self.folder, self.clicks = browser, address, folder, 0
        self.run = browser.execute_script
        saving = {"behavior": "allow", "downloadPath": str(folder)}
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
        clipboard = ["clipboardReadWrite", "clipboardSanitizedWrite"]
        browser.execute_cdp_cmd("Browser.grantPermissions", {"permissions": clipboard})
        self.resize(1440, 900)

    def resize(self, width, height):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def until(self, condition):
        return WebDriverWait(self.browser, 180, 0.05).until(lambda _: condition())

    def settle(self):
        self.until(lambda: self.run(_IS_SETTLED))

    def find(self, what):
        """By a selector, if it starts as one does, and else by its visible name."""
        if what[0] in "#.[":
            return self.browser.find_element("css selector", what)
        found = self.run(_NAMED, what)
        assert found, f"nothing on screen is called {what!r}"
        return found

    def has(self, selector):
        return bool(self.browser.find_elements("css selector", selector))

    def text(self, selector="#app"):
        return self.find(selector).text

    def click(self, *names, waits=True):
        for name in names:
            self.clicks += 1
            self.run("arguments[0].scrollIntoView({ block: 'center' })", element := self.find(name))
            element.click()
            if waits:
                self.settle()

    def choose(self, selector, words, waits=True):
        self.clicks += 2
        Select(self.find(selector)).select_by_visible_text(words)
        if waits:
            self.settle()

    def type(self, selector, text):
        self.clicks += 1
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, text, Keys.ENTER)
        self.settle()

    def upload(self, selector, path):
        self.find(selector).send_keys(str(path))
        self.settle()

    def visit(self, address=None):
        self.browser.get(address or self.address)
        self.settle()

    def arrive(self):
        """Wait for a project that was just opened."""
        self.until(lambda: self.has(".bench, #refusal"))
        self.settle()

    def open(self, path):
        self.visit()
        self.find("#open").send_keys(str(path))
        self.arrive()

    def copy(self, text):
        self.visit()
        self.run("return navigator.clipboard.writeText(arguments[0])", text)

    def paste(self):
        ActionChains(self.browser).key_down(Keys.CONTROL).send_keys("v").key_up(
            Keys.CONTROL
        ).perform()
        self.arrive()

    def clipboard(self):
        self.until(lambda: self.has(".done"))
        return self.run("return navigator.clipboard.readText()")

    def point_at(self, row):
        place = map(round, self.run(_PLACE_OF_ROW, row))
        ActionChains(self.browser).move_to_element_with_offset(
            self.find("#canvas"), *place
        ).perform()

    def click_there(self):
        ActionChains(self.browser).click().perform()
        self.settle()

    def figure(self):
        return base64.b64decode(self.find("#canvas img").get_attribute("src").partition(",")[2])

    def download(self, name):
        for old in self.folder.iterdir():
            old.unlink()
        self.click(name)
        deadline = time.monotonic() + 60
        while not (done := [x for x in self.folder.glob("[!.]*") if x.suffix != ".crdownload"]):
            assert time.monotonic() < deadline, self.text()
            time.sleep(0.05)
        return done[0]
