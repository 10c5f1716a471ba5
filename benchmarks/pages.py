"""What the map and the report cost: python -m benchmarks.pages [CROSSINGS ...]

The floor is the time to do nothing but decode the rasters that the pages show.
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import rasterio

from benchmarks.browser import Page, launch
from benchmarks.sample_results import sample_results, write_sample_rasters
from gis_gradecross.reporting.pages import write_pages

WHEN_DRAWN = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def floor_s(folder: Path) -> float:
    start = time.process_time()
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
        for path in folder.rglob("*.tif"):
            with rasterio.open(path) as raster:
                raster.read()
    return time.process_time() - start


def open_in_browser(folder: Path) -> None:
    """Print how long each page takes until it is drawn, and the map to change its vehicle."""
    with launch("chromium") as driver:
        for name in "report.html", "map.html":
            page = Page(driver, folder / name)
            print(
                f"  {name} is usable after {driver.execute_async_script(WHEN_DRAWN) / 1000:.1f} s"
            )
        start_ms = page.run("return performance.now()")
        page.run("vehicle.selectedIndex = 7; vehicle.dispatchEvent(new Event('change'))")
        took_ms = driver.execute_async_script(WHEN_DRAWN) - start_ms
        print(f"  the vehicle changes in {took_ms / 1000:.2f} s")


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
            if shutil.which("chromedriver"):
                open_in_browser(folder)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [10, 200, 5000])
