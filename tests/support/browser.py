"""Drives headless Chromium on local files and loopback URLs, over its debugging pipe."""

import itertools
import json
import os
import select
import subprocess
import time

from tests.support.processes import TIMEOUT_SECONDS

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)
# Chromium expects the pipe on descriptors 3 and 4.
_PIPE_WRAPPER = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'


class Browser:
    def __init__(self, program, profile):
        flags = [*_FLAGS.split(), f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        self._process = subprocess.Popen(
            ["sh", "-c", _PIPE_WRAPPER, "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._ids, self._unread, self._events, self._tab = itertools.count(1), b"", [], {}
        self._target = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        # It quits when its pipe closes.
        self._process.stdin.close()
        try:
            self._process.wait(TIMEOUT_SECONDS)
        finally:
            self._process.kill()
            self._process.stdout.close()

    def close_tab(self):
        """Close the page, so that it stops polling."""
        self._tab, target, self._target = {}, self._target, None
        if target:
            self.call("Target.closeTarget", **target)

    def open(self, url, width=1280, color_scheme="light"):
        self.close_tab()
        target = self._target = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        feature = {"name": "prefers-color-scheme", "value": color_scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])
        self._events.clear()
        self.call("Page.navigate", url=url)
        while not self._list_events("Page.loadEventFired"):
            self._events.append(self._read_message())

    def evaluate(self, expression):
        response = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in response, response
        return response["result"].get("value")

    def wait_until(self, expression):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self.evaluate(f"Boolean({expression})"):
            assert time.monotonic() < deadline, self.evaluate("document.body.innerText")
            time.sleep(0.05)

    def wait_for_text(self, selector, text):
        element = f"document.querySelector({json.dumps(selector)})"
        self.wait_until(f"{element}?.innerText.includes({json.dumps(text)})")

    def press_key(self, key, *, control=False):
        for event_type in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=event_type, key=key, modifiers=2 * control)

    def insert_text(self, text):
        self.call("Input.insertText", text=text)

    def map_elements(self, selector, expression="it.textContent.trim().replace(/\\s+/g, ' ')"):
        return self.evaluate(
            f"[...document.querySelectorAll({selector!r})].map(it => {expression})"
        )

    def click(self, selector):
        """Click with the mouse, so that an element that is covered or hidden is missed."""
        centre = "(box => [box.x + box.width / 2, box.y + box.height / 2])"
        bounds = "(it.scrollIntoView({block: 'center'}), it.getBoundingClientRect())"
        ((x, y),) = self.map_elements(selector, f"{centre}({bounds})")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def type_text(self, selector, text):
        self.click(selector)
        self.insert_text(text)

    @property
    def requests(self):
        return [event["request"]["url"] for event in self._list_events("Network.requestWillBeSent")]

    @property
    def console_errors(self):
        """Script errors, and violations of the content security policy."""
        return self._list_events("Log.entryAdded") + self._list_events("Runtime.exceptionThrown")

    def call(self, method, **params):
        message = {"id": next(self._ids), "method": method, "params": params, **self._tab}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (response := self._read_message()).get("id") != message["id"]:
            self._events.append(response)
        assert "error" not in response, response
        return response["result"]

    def _list_events(self, method):
        expected = (method, self._tab["sessionId"])
        return [e["params"] for e in self._events if (e["method"], e.get("sessionId")) == expected]

    def _read_message(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], TIMEOUT_SECONDS)[0], (
                "Chromium hangs"
            )
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has quit"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
