"""Headless Firefox, driven by WebDriver BiDi, which it speaks without a driver program."""

import json
import shutil
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")

# Left to itself, the browser calls its maker's servers, and starts a process for each site.
PREFERENCES = {"network.dns.disabled": True, "fission.autostart": False, "dom.ipc.processCount": 1}


class Tab:
    """Attributes: errors: What the page's scripts have thrown or logged as errors."""

    def __init__(self, socket):
        self._socket, self.errors = socket, []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self.command("browsingContext.navigate", url=url, wait="complete")

    def command(self, method, **params):
        return self._send(method, context=self._context, **params)

    def evaluate(self, expression):
        """Return the expression's value as soon as it is truthy."""
        waiting = f"""(async () => {{
            let value;
            while (!(value = {expression})) await new Promise((go) => setTimeout(go, 50));
            return JSON.stringify(value);
        }})()"""
        target = {"context": self._context}
        answer = self._send("script.evaluate", expression=waiting, target=target, awaitPromise=True)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def choose_files(self, selector, paths):
        locator = {"type": "css", "value": selector}
        (node,) = self.command("browsingContext.locateNodes", locator=locator)["nodes"]
        self.command("input.setFiles", element=node, files=list(map(str, paths)))

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def firefox(profile):
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in PREFERENCES.items())
    profile.mkdir()
    (profile / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "ws://" in line).split()[-1]
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
