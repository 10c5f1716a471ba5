"""Make the README's pictures of the demo's map and report: python docs/images/make_pictures.py

Needs Playwright, and Chromium on PATH.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
TILES_ARE_IN = """[...document.querySelectorAll('.leaflet-tile, .leaflet-popup')]
    .every(element => getComputedStyle(element).opacity == 1)"""


def main() -> None:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        subprocess.run(
            [sys.executable, "-m", "gis_gradecross", "demo", "--out", folder], check=True
        )
        chart = next(Path(folder).rglob("map.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 760}, offline=True)
        page.goto(chart.as_uri())
        page.click("#list button")
        page.wait_for_function(TILES_ARE_IN)
        page.screenshot(path=HERE / "map.png")
        page.goto(chart.with_name("report.html").as_uri())
        page.locator(".sheet").first.screenshot(path=HERE / "report.png")


if __name__ == "__main__":
    main()
