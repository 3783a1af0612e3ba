"""Use a page as a person would, through WebDriver. INPLACE_BROWSER=firefox tries Firefox, with geckodriver."""

import json
import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver import ActionChains

IS_FIREFOX = os.environ.get("INPLACE_BROWSER") == "firefox"
DRIVER = shutil.which("geckodriver" if IS_FIREFOX else "chromedriver")

# The middle of the element is under no other, and inside every box that scrolls.
IS_IN_VIEW = """
const node = document.querySelector(arguments[0]);
const box = node?.getBoundingClientRect();
return Boolean(box) && node.contains(document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2));
"""


@contextmanager
def browser():
    if IS_FIREFOX:
        options = webdriver.FirefoxOptions()
        options.add_argument("--headless")
        options.binary_location = os.path.realpath(shutil.which("firefox-esr") or shutil.which("firefox"))
        driver = webdriver.Firefox(options, webdriver.FirefoxService(DRIVER))
    else:
        options = webdriver.ChromeOptions()
        for flag in ("headless", "no-sandbox", "disable-gpu", "disable-background-networking", "disable-dev-shm-usage"):
            options.add_argument(f"--{flag}")
        driver = webdriver.Chrome(options, webdriver.ChromeService(DRIVER))
    with driver:
        yield Page(driver)


class Page:
    def __init__(self, driver) -> None:
        self.driver, self.run, self._width = driver, driver.execute_script, None

    def open(self, url: str, width: int = 1400) -> "Page":
        if width != self._width:
            self.driver.set_window_size(width, 950)
            self._width = width
        self.driver.get("about:blank")
        self.driver.get(url)
        self.run("window.errors = []; window.onerror = (message) => errors.push(message)")
        return self

    @property
    def errors(self) -> list[str]:
        return self.run("return window.errors ?? []")

    def value(self, expression: str):
        """In the page's own scope, which Firefox keeps from the driver's scripts."""
        text = f"document.body.dataset.value = JSON.stringify({expression})"
        self.run("document.body.append(Object.assign(document.createElement('script'), { text: arguments[0] }))", text)
        return json.loads(self.run("return document.body.dataset.value"))

    def texts(self, selector: str) -> list[str]:
        return self.run("return [...document.querySelectorAll(arguments[0])].map((n) => n.textContent)", selector)

    def text(self, selector: str) -> str:
        (text,) = self.texts(selector)
        return text

    def lines(self, selector: str) -> list[int]:
        """The numbers of the lines of the IR that show such an element."""
        return list(map(int, self.texts(f"#listing .line:is({selector}, :has({selector})) .number")))

    def is_in_view(self, selector: str) -> bool:
        return self.run(IS_IN_VIEW, selector)

    def click(self, selector: str, start: str = "") -> None:
        index = next(k for k, text in enumerate(self.texts(selector)) if text.startswith(start))
        self.driver.find_elements("css selector", selector)[index].click()

    def click_plot(self, across: float, up: float) -> None:
        """At these fractions of the canvas."""
        plot = self.driver.find_element("id", "plot")
        x, y = (across - 0.5) * plot.size["width"], (0.5 - up) * plot.size["height"]
        ActionChains(self.driver, duration=0).move_to_element_with_offset(plot, int(x), int(y)).click().perform()

    def press(self, *keys: str) -> None:
        self.driver.switch_to.active_element.send_keys(*keys)

    @property
    def focus(self) -> str:
        return self.run("return document.activeElement.id || document.activeElement.textContent")
