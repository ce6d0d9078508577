"""From a spreadsheet to a curve, with real keystrokes, at a phone's width."""

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import WebDriverWait

from tests import programs
from tests.app.conftest import running_app

HOSTILE = "<b>dose</b>"
UNLABELLED = (
    "return [...document.querySelectorAll('input:not([type=hidden]), select, "
    "textarea')].filter(e => !e.labels.length).length"
)


def test_a_curve_from_a_spreadsheet(tmp_path):
    dose = np.tile([0.1, 0.3, 1, 3, 10], 4)
    rate = 1e6 + 100 * dose / (1 + dose) + np.random.default_rng(0).normal(size=20)
    pd.DataFrame({HOSTILE: dose, "rate": rate}).to_excel(tmp_path / "assay.xlsx", index=False)
    with running_app() as address, programs.chromium() as browser:

        def find(selector):
            return WebDriverWait(browser, 120, 0.1).until(
                lambda b: b.find_element("css selector", selector)
            )

        def says(selector, words):
            return WebDriverWait(browser, 30, 0.1).until(lambda _: words in find(selector).text)

        def is_usable():
            assert browser.execute_script(UNLABELLED) == 0
            assert browser.execute_script("return document.querySelectorAll('b').length") == 0
            return browser.execute_script("return document.documentElement.scrollWidth") <= 375

        phone = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        browser.get(address)
        assert is_usable()
        find("[name=file]").send_keys(str(tmp_path / "assay.xlsx"))
        find("button").send_keys(Keys.ENTER)
        find("[name='part:rate']").send_keys("Target")
        find("[name=form]").send_keys(f"base + top * `{HOSTILE}` / (half + `{HOSTILE}`")
        find("#reading.wrong")
        find("[name=form]").send_keys(")")
        assert says("#reading", "base, top and half to fit")
        browser.refresh()
        assert says("#reading", "base, top and half to fit")
        assert is_usable()
        find("[value=fit]").send_keys(Keys.ENTER)

        find("#calculator input").send_keys(Keys.CONTROL, "a", Keys.NULL, "0,1")
        assert float(find("#prediction").text) == pytest.approx(1e6 + 100 / 11, abs=1.5)
        find("#calculator input").send_keys(Keys.CONTROL, "a", Keys.NULL, "1,000")
        assert says("#warning", "not a number")
        find("#calculator input").send_keys(Keys.CONTROL, "a", Keys.NULL, "50")
        assert says("#warning", "outside")
        assert says("#interval", "interval")
        assert is_usable()
