"""Real JupyterLab in real Chromium, started by ``ascend-nb lab`` on loopback."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

IS_LAB = os.environ.get("ASCEND_NB_FRONT_END") != "notebook"
"""Otherwise the pages are those of Notebook 7, which the same server gives once it is installed."""
TIMEOUT_MS = 120_000
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
KERNEL_IS_IDLE = """() => {
  const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
  return kernel?.connectionStatus === "connected" && kernel.status === "idle";
}"""
ALL_ARE_LIVE = "() => !document.querySelector('.anb-saved > *')"
RUN_ALL = """() => {
  window.allHaveRun = false;
  jupyterapp.commands.execute("notebook:run-all-cells").finally(() => (window.allHaveRun = true));
}"""
ASK_THE_KERNEL = """async (code) => {
  const kernel = window.jupyterapp.shell.currentWidget.sessionContext.session.kernel;
  const reply = await kernel.requestExecute({ code: "", user_expressions: { answer: code } }).done;
  return reply.content.user_expressions.answer;
}"""


class Lab:
    def __init__(self, browser, folder, url, token, log):
        self.browser, self.folder, self.url, self.token, self.log = browser, folder, url, token, log
        self.numbers = count()

    @contextmanager
    def notebook(self, *cells, name=None, width=1400, height=1100, slowdown=1):
        """A page on a notebook whose cells have run. Nothing may leave loopback or raise in it.

        ``slowdown`` throttles the browser's CPU while the cells run and the explorers start.
        """
        if name is None:
            name = f"test-{next(self.numbers)}.ipynb"
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            code = [nbformat.v4.new_code_cell(cell) for cell in cells]
            nbformat.write(
                nbformat.v4.new_notebook(cells=code, metadata=kernel), self.folder / name
            )
        viewport = {"width": width, "height": height}
        with self.browser.new_context(
            viewport=viewport, permissions=["clipboard-read", "clipboard-write"]
        ) as context:
            page, requests, errors = context.new_page(), [], []
            page.set_default_timeout(TIMEOUT_MS)
            page.on("request", lambda request: requests.append(request.url))
            page.on("pageerror", lambda error: errors.append(error.stack or ""))
            place = "lab/tree" if IS_LAB else "notebooks"
            page.goto(f"{self.url}/{place}/{name}?reset&token={self.token}")
            page.wait_for_function(KERNEL_IS_IDLE)
            if IS_LAB:
                command(page, "application:toggle-left-area")
            with throttled(page, slowdown):
                run_all(page)
            yield page
            page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        assert [url for url in requests if not url.startswith((self.url, "blob:", "data:"))] == []
        assert [stack for stack in errors if "blob:" in stack] == []  # widgets' modules are blobs


def command(page, name, **arguments):
    page.evaluate(
        "([name, args]) => jupyterapp.commands.execute(name, args).then(() => {})",
        [name, arguments],
    )


def run_all(page):
    page.evaluate(RUN_ALL)
    page.wait_for_function("window.allHaveRun")
    page.wait_for_function(ALL_ARE_LIVE)


@contextmanager
def throttled(page, rate):
    devtools = page.context.new_cdp_session(page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": rate})
    page.set_default_timeout(TIMEOUT_MS * rate)
    yield
    page.set_default_timeout(TIMEOUT_MS)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})


def ask(page, expression):
    """The repr of a Python expression in the notebook's kernel."""
    answer = page.evaluate(ASK_THE_KERNEL, expression)
    assert answer["status"] == "ok", answer
    return answer["data"]["text/plain"]


def _wait_for(url, server, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return direct.open(f"{url}/api", timeout=5).close()
        except OSError:
            time.sleep(0.1)
    raise AssertionError(f"JupyterLab did not start:\n{log.read_text()}")


@contextmanager
def running(home: Path, chromium: str):
    """ASCEND_NB_COMMAND names the ``ascend-nb`` of another installation to test instead."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url, token, log = f"http://127.0.0.1:{port}", secrets.token_hex(), home / "server.log"
    places = [
        "JUPYTER_CONFIG_DIR",
        "JUPYTER_DATA_DIR",
        "JUPYTER_RUNTIME_DIR",
        "JUPYTERLAB_SETTINGS_DIR",
    ]
    places += ["JUPYTERLAB_WORKSPACES_DIR", "IPYTHONDIR", "XDG_CACHE_HOME"]
    settings = {
        "apputils-extension/notification": {"fetchNews": "false"},
        "notebook-extension/tracker": {"windowingMode": "none"},
    }
    for name, values in settings.items():
        file = home / "JUPYTERLAB_SETTINGS_DIR/@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    other = os.environ.get("ASCEND_NB_COMMAND")
    options = [
        "--no-browser",
        "--ServerApp.ip=127.0.0.1",
        f"--ServerApp.port={port}",
        "--ServerApp.port_retries=0",
        '--ServerApp.tornado_settings={"ws_ping_interval":0}',  # a throttled page answers late
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with log.open("w") as output:
        server = subprocess.Popen(
            [*([other] if other else [sys.executable, "-m", "ascend_nb.cli"]), "lab", *options],
            cwd=home,
            env=os.environ | {place: str(home / place) for place in places},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        _wait_for(url, server, log)
        expect.set_options(timeout=TIMEOUT_MS / 4)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
            yield Lab(browser, home / "ascend-notebooks", url, token, log)
    finally:
        server.terminate()
        server.wait()


def open_editor(page):
    """The formula box, once it is on show."""
    box = page.get_by_role("textbox", name="Formula", exact=True)
    box.wait_for()
    return box
