#!/usr/bin/env python3
"""Tries the page and the installed extension in a real browser, and saves pictures of them in FOLDER.

It needs Chromium, code-server and Python's playwright. The page must load nothing and fit a phone. The
extension must be idle until the folder is trusted, and then follow an unsaved edit, in the panel too.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT, SUITE, judge, make_parser, program
from playwright.sync_api import Browser, expect, sync_playwright

SOURCE = """#define TILE 32

// perfcast: --global 4096,4096 --local 32,8
kernel void naive(global const float *in, global float *out, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    out[x * n + y] = in[y * n + x];
}

// perfcast: --global 4096,1024 --local 32,8 --arg n=4096
kernel void tiled(global const float *in, global float *out, int n)
{
    local float tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * TILE;
    int top = get_group_id(1) * TILE;

    for (int k = y; k < TILE; k += 8)
        tile[k][x] = in[(top + k) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = y; k < TILE; k += 8)
        out[(left + k) * n + top + x] = tile[x][k];
}
"""
PAGES = {
    "report": "transpose.cl --kernel naive --global 4096,4096 --device h100",
    "sweep": "saxpy.cl --sweep n=1K:1G --device a100,h100,mi300x",
    "tune": "gemm.cl --global 1024,1024 --tune TS=4,8,16,32,64",
    "baseline": "transpose.cl --kernel tiled --baseline-kernel naive --global 4096,4096",
}


def try_pages(browser: Browser, binary: str, folder: Path) -> bool:
    results = []
    for name, arguments in PAGES.items():
        file = folder / f"{name}.html"
        subprocess.run(
            [binary, *arguments.split(), "--html", file], cwd=SUITE, check=True, stdout=subprocess.DEVNULL
        )
        for scheme, width in (("light", 1040), ("dark", 360)):
            page = browser.new_page(viewport={"width": width, "height": 600}, color_scheme=scheme)
            requests: list[object] = []
            page.on("request", requests.append)
            page.goto(file.as_uri())
            page.screenshot(path=folder / f"{name}-{scheme}.png", full_page=True)
            needed = page.evaluate("document.documentElement.scrollWidth")
            figure = f"{name}, {scheme}: {len(requests)} request, {needed} pixels wide"
            results.append(judge(figure, f"1 and {width}", len(requests) == 1 and needed <= width))
            page.close()
    return all(results)


@contextmanager
def editor_with_extension(code_server: str, binary: str, home: Path) -> Iterator[str]:
    """Gives its URL."""
    package = home / "perfcast.vsix"
    subprocess.run([ROOT / "tools" / "vscode" / "pack.py", package], check=True)
    settings = {
        "perfcast.device": "h100",
        "workbench.startupEditor": "none",
        "workbench.colorTheme": "Default Dark Modern",
        "editor.minimap.enabled": False,
        "workbench.secondarySideBar.defaultVisibility": "hidden",
        "chat.disableAIFeatures": True,
        "files.autoSave": "off",
        "telemetry.telemetryLevel": "off",
        "security.workspace.trust.startupPrompt": "never",
        "extensions.autoCheckUpdates": False,
        "extensions.ignoreRecommendations": True,
    }
    for scope, own in (("User", settings), ("Machine", {"perfcast.program": binary})):
        (home / scope).mkdir()
        (home / scope / "settings.json").write_text(json.dumps(own))
    command = [code_server, "--config", str(home / "config.yaml"), "--user-data-dir", str(home)]
    command += ["--extensions-dir", str(home / "extensions")]
    # conda-forge's code-server runs whichever node comes first, and works only with its own.
    os.environ["PATH"] = f"{Path(code_server).parent}:{os.environ['PATH']}"
    subprocess.run([*command, "--install-extension", package], check=True)
    command += [
        "--auth",
        "none",
        "--bind-addr",
        "127.0.0.1:0",
        "--disable-telemetry",
        "--disable-update-check",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as server:
        try:
            yield next(found[0] for line in server.stdout or () if (found := re.search(r"http://\S+", line)))
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def try_extension(browser: Browser, url: str, workspace: Path, folder: Path) -> bool:
    page = browser.new_page(viewport={"width": 1400, "height": 860})
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)

    def command(text: str) -> None:
        page.keyboard.press("F1")
        page.locator(".quick-input-box input").fill(text)
        page.wait_for_timeout(1000)
        page.keyboard.press("Enter")

    try:
        page.goto(f"{url}?folder={workspace}")
        page.get_by_role("treeitem", name="transpose.cl").dblclick()
        lenses = page.locator(".codelens-decoration a")
        expect(page.locator(".statusbar")).to_contain_text("Restricted Mode")
        page.wait_for_timeout(5000)
        is_idle = judge(f"{lenses.count()} times in an untrusted folder", "none", lenses.count() == 0)
        command(">Workspaces: Manage Workspace Trust")
        page.get_by_role("button", name="Trust", exact=True).click()
        expect(page.locator(".statusbar")).not_to_contain_text("Restricted Mode")
        command(">View: Close All Editors")
        page.get_by_role("treeitem", name="transpose.cl").dblclick()
        command(">View: Toggle Primary Side Bar Visibility")

        expect(lenses).to_have_count(2)
        before = lenses.nth(1).inner_text()
        lenses.nth(1).click()
        panel = page.frame_locator("iframe.webview").frame_locator("#active-frame").locator("main")
        expect(panel).to_contain_text("bank conflicts")
        command(">View: Focus Problems")
        expect(page.locator(".markers-panel")).to_contain_text("bank conflicts")

        page.locator(".view-line", has_text="tile[TILE][TILE]").click()
        for key in ("End", "ArrowLeft", "ArrowLeft"):
            page.keyboard.press(key)
        page.keyboard.type(" + 1", delay=80)
        page.keyboard.press("Escape")
        expect(lenses.nth(1)).to_contain_text("(was")
        expect(panel).to_contain_text("[TILE + 1]")
        expect(page.locator(".markers-panel")).not_to_contain_text("bank conflicts")
        print(f"before the edit: {before}\nafter it: {lenses.nth(1).inner_text()}")
        problems = page.locator(".part.panel").bounding_box()
        assert problems is not None
        page.mouse.move(400, problems["y"])
        page.mouse.down()
        page.mouse.move(400, 735, steps=5)
        page.mouse.up()
        page.wait_for_timeout(1000)
    finally:
        page.screenshot(path=folder / "vscode.png")
    return is_idle


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--code-server", type=program, default=shutil.which("code-server"), help="without it, only pages"
    )
    parser.add_argument("--chromium", type=program, default="chromium")
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as home:
        browser = driver.chromium.launch(executable_path=options.chromium)
        results = [try_pages(browser, options.binary, folder)]
        if options.code_server:
            workspace = Path(home, "kernels")
            workspace.mkdir()
            (workspace / "transpose.cl").write_text(SOURCE)
            with editor_with_extension(options.code_server, options.binary, Path(home)) as url:
                results.append(try_extension(browser, url, workspace, folder))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
