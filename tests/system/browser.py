# SPDX-License-Identifier: Apache-2.0
"""eeg-view's server, and its page in headless Chromium."""

import http.client
import json
import signal
from urllib.parse import parse_qsl, urlencode, urlsplit

from harness import TOOLS, lacking, need, wait_until

LABEL_WIDTH = 240


class Server:
    def __init__(self, lab, *arguments):
        self.lab = lab
        words = TOOLS / "eeg-view", "--no-open", *(arguments or [lab.trace])
        self.process = lab.start(*words, traced=False)
        self.url = self.process.stdout.readline().rstrip("\n")
        assert self.url, self.process.stderr.read()
        self.address = urlsplit(self.url)

    def fetch(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.address.netloc, timeout=120)
        try:
            connection.request(method, path, headers=headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def ask(self, route, **parameters):
        path = f"{self.address.path}api/{route}?{urlencode(parameters)}"
        status, text = self.fetch(path)
        assert status == 200, text
        return json.loads(text)

    def study(self, **parameters):
        def has_ended():
            return "progress" not in self.ask("study", **parameters)

        wait_until(has_ended, "the analysis", 300)
        return self.ask("study", **parameters)

    def tile(self, rows, start, end, columns=500, **more):
        width = (end - start) // columns + 1
        window = {"from": start, "column_ns": width, "columns": columns}
        return self.ask("tile", rows=",".join(rows), **window, **more)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.lab.finish(self.process)


def groups_of(numbers, size):
    return [numbers[at : at + size] for at in range(0, len(numbers), size)]


class Page:
    def __init__(self, width=1440, height=900):
        try:
            from selenium import webdriver
            from selenium.webdriver.chrome.service import Service
        except ImportError:
            lacking("python3-selenium (tools/deps.sh all)")
        options = webdriver.ChromeOptions()
        options.binary_location = need("chromium")
        for option in (
            "--headless=new",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ):
            options.add_argument(option)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(
            service=Service(need("chromedriver")), options=options
        )
        self.driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False},
        )

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def open(self, url, **state):
        self.driver.get("about:blank")
        self.driver.get(f"{url}#{urlencode(state)}")
        self.wait_for("#answers .cause")
        self.settle()

    def settle(self):
        """Until what the last action asked for has been drawn, and put in the URL."""
        # Scrolling and resizing are reported with the next frame.
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )
        self.wait_for('body[data-pending="0"] #stage[aria-busy="false"]')

    def text(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])]"
        return "\n".join(self.run(script + ".map(e => e.innerText)", selector))

    def wait_for(self, selector, text=""):
        def is_there():
            found = self.driver.find_elements("css selector", selector)
            return found and text.lower() in self.text(selector).lower()

        wait_until(is_there, f"{text!r} in {selector}")

    def state(self):
        fields = parse_qsl(urlsplit(self.driver.current_url).fragment)
        return {k: int(v) if v.lstrip("-").isdigit() else v for k, v in fields}

    def wait_for_state(self, condition):
        wait_until(lambda: condition(self.state()), "the URL to change")
        self.settle()

    def length(self):
        return self.state()["to"] - self.state()["from"]

    def box(self, selector):
        script = "return document.querySelector(arguments[0]).getBoundingClientRect()"
        return self.run(script + ".toJSON()", selector)

    def x_of(self, ts):
        width = self.run("return document.getElementById('scroller').clientWidth")
        share = (ts - self.state()["from"]) / self.length()
        return self.box("#stage")["left"] + LABEL_WIDTH + share * (width - LABEL_WIDTH)

    def y_of(self, thread):
        return self.box(f'[data-row="t{thread}"]')["top"] + 10

    def mouse(self, kind, x, y, **more):
        event = {"type": f"mouse{kind}", "x": x, "y": y, **more}
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def drag(self, start, end, modifiers=0):
        button = {"button": "left", "modifiers": modifiers}
        self.mouse("Moved", *start)
        self.mouse("Pressed", *start, clickCount=1, **button)
        self.mouse("Moved", *end, **button)
        self.mouse("Released", *end, clickCount=1, **button)
        self.settle()

    def click(self, x, y):
        self.drag((x, y), (x, y))

    def click_on(self, selector):
        self.driver.find_element("css selector", selector).click()
        self.settle()

    def type(self, keys):
        self.driver.switch_to.active_element.send_keys(keys)
        self.settle()

    def colour_at(self, x, y):
        stage = self.box("#stage")
        pixel = self.run(
            "return [...document.getElementById('canvas').getContext('2d')"
            ".getImageData(arguments[0], arguments[1], 1, 1).data]",
            round(x - stage["left"]),
            round(y - stage["top"]),
        )
        return "#" + bytes(pixel[:3]).hex()

    def errors(self):
        return [e for e in self.driver.get_log("browser") if e["level"] == "SEVERE"]
