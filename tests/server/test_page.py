"""The page, in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.server.conftest import serving

pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("chromedriver")),
    reason="needs chromium and chromium-driver",
)
# Holds the first answer back until the test calls `release`, whatever the page has aborted.
HOLD_BACK = """
const real = fetch;
window.fetch = async (path, options) => {
  window.fetch = real;
  const answer = await (await real(path, { ...options, signal: undefined })).json();
  await new Promise((resolve) => (window.release = resolve));
  setTimeout(() => (window.released = true));
  return { ok: true, json: async () => answer };
};
"""


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get(url)
        self.wait(lambda: self["to"].get_property("value"))

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def wait(self, condition):
        return WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition())

    def shows(self, text):
        self.wait(lambda: text in self["target"].text)

    def lit(self):
        return [word.get_property("textContent") for word in self.all(".lit")]


def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = "gpu quic background-networking component-update sync dev-shm-usage"
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet.split())]
    for flag in flags + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


@pytest.fixture
def page(browser, server):
    return Page(browser, server.url)


def test_typing_lights_alternatives_and_swap(page):
    page["source"].send_keys("The red house is big.")
    page.shows("La maison rouge")
    ActionChains(page.browser).move_to_element(page.all("#target span span")[2]).perform()
    assert page.lit() == ["red", "rouge"]
    page["target"].send_keys(Keys.ARROW_LEFT)
    assert page.lit() == ["house", "maison"]

    first, other = page["target"].text, page.all("#alternatives button")[0].text
    page.all("#alternatives button")[0].send_keys(Keys.ENTER)
    assert (page["target"].text, page.all("#alternatives button")[0].text) == (other, first)
    page["swap"].send_keys(Keys.ENTER)
    page.shows("house")
    assert page["source"].get_property("value") == other
    assert not [entry for entry in page.browser.get_log("browser") if entry["level"] == "SEVERE"]


def test_text_stays_text_with_a_glossary_and_doubts(page):
    attack = "<img src=x onerror=alert(1)>"
    page["glossary"].send_keys(f"frobs = {attack}")
    page["source"].send_keys(f"Blorp the snazzle whiffingly upon frobs. {attack}")
    page.wait(lambda: page["target"].text.count(attack) == 2)
    assert (
        not page.all("main img") and page.all(".doubtful") and page.all("#doubts .reason")[0].text
    )


def test_a_late_answer_never_replaces_a_newer_one(page):
    page.browser.execute_script(HOLD_BACK)
    page["source"].send_keys("Yes.")
    page.wait(lambda: page.browser.execute_script("return !!window.release"))
    page["source"].send_keys(" The house is red.")
    page.shows("maison")
    page.browser.execute_script("release()")
    page.wait(lambda: page.browser.execute_script("return window.released"))
    assert "maison" in page["target"].text


def test_a_file_and_a_phones_width(page, server, tmp_path):
    (path := tmp_path / "<i>a.md").write_text("The house is **red**.")
    page["file"].send_keys(str(path))
    (link,) = page.wait(lambda: page.all("#file-status a"))
    assert link.text.endswith("<i>a.md")
    assert server.ask("/" + link.get_dom_attribute("href"))[1] == b"La maison est **rouge**."
    phone = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = page.browser.execute_script("return document.documentElement.scrollWidth")
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 320


def test_a_stopped_server_is_said_plainly(browser):
    with serving("-m", "en-fr") as server:
        page = Page(browser, server.url)
        assert not page["swap"].is_enabled()
    page["source"].send_keys("Yes.")
    page.wait(lambda: "does not answer" in page["problem"].text)
    browser.get_log("browser")  # which holds the refused connection
