"""What the map and the report cost: python benchmarks/pages.py [CROSSINGS ...]

The floor is the time to do nothing but decode the rasters that the pages show.
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import rasterio
from playwright.sync_api import sync_playwright
from sample_results import sample_results, write_sample_rasters

from gis_gradecross.present.pages import write_pages

READY = {
    "map.html": "document.querySelector('#list button') && document.querySelector('.crossing')",
    "report.html": "document.querySelector('#inputs')",
}


def floor_s(folder: Path) -> float:
    start = time.process_time()
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
        for path in folder.rglob("*.tif"):
            with rasterio.open(path) as raster:
                raster.read()
    return time.process_time() - start


def browser_times_s(folder: Path) -> dict[str, float]:
    """Until each page is drawn, and from a click in the list until its popup is."""
    times, painted = {}, "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True).new_page()
        for name in ("report.html", "map.html"):
            start = time.perf_counter()
            page.goto((folder / name).as_uri())
            page.wait_for_function(READY[name])
            page.evaluate(painted)
            times[f"{name} opens"] = time.perf_counter() - start
        start = time.perf_counter()
        page.click("#list button")
        page.wait_for_selector(".leaflet-popup")
        times["a click opens its popup"] = time.perf_counter() - start
    return times


def main(counts: list[int]) -> None:
    for count in counts:
        with TemporaryDirectory() as name:
            folder, results = Path(name), sample_results(count)
            write_sample_rasters(folder, results)
            start = time.process_time()
            pages = write_pages(folder, results)
            cpu_s = time.process_time() - start
            print(f"{count:,} crossings on {results['track'].length.sum() / 1000:,.0f} km")
            print(
                f"  {1000 * cpu_s / count:.1f} ms CPU each, {cpu_s / floor_s(folder):.1f} x floor"
            )
            for page in pages:
                print(f"  {page.name}: {page.stat().st_size / 1e6:.1f} MB")
            if shutil.which("chromium"):
                for what, seconds in browser_times_s(folder).items():
                    print(f"  {what} in {seconds:.2f} s")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [10, 200, 5000])
