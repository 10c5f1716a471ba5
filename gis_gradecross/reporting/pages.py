"""Write the pages of an output folder."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from gis_gradecross.core.measures import UNITS, Units
from gis_gradecross.core.types import Begin
from gis_gradecross.reporting import map_items
from gis_gradecross.reporting.document import Part
from gis_gradecross.reporting.pdf import report_pdf
from gis_gradecross.reporting.ranking import Survey
from gis_gradecross.reporting.relief import corridor_relief, pictures_of
from gis_gradecross.reporting.sheet import build_sheet
from gis_gradecross.reporting.summary import build_summary
from gis_gradecross.reporting.theme import render
from gis_gradecross.reporting.webmap import map_page
from gis_gradecross.results.tables import Results
from gis_gradecross.store.atomic import replacing
from gis_gradecross.store.rasters import CORRIDOR, HEIGHT

MAP, REPORT, PDF = "map.html", "report.html", "report.pdf"
PARTS_FOLDER = "report-parts"
SHEETS_PER_PART = 200  # about 6 MB, which a browser opens and prints without strain


def write_pages(
    folder: Path,
    results: Results,
    *,
    rasters: Path | None = None,
    pdf: bool = False,
    units: Units | None = None,
    all_rules: bool = False,
    begin: Begin | None = None,
) -> list[Path]:
    """Write the map and the report, and return the pages to open.

    `rasters` is the folder that holds the rasters, if the pages go to another. Their pictures are
    drawn where `begin` has them, or else in threads.
    """
    rasters = rasters or folder
    survey = Survey(results)
    american = survey.country == "US"
    units = units or UNITS["imperial" if american else "metric"]
    count = max(1, math.ceil(len(survey.crossings) / SHEETS_PER_PART))
    files = [REPORT, *(f"{PARTS_FOLDER}/part-{number}.html" for number in range(2, count + 1))]
    sheet_files = {c.id: files[(c.rank - 1) // SHEETS_PER_PART] for c in survey.crossings}

    reliefs, written = [], []
    bundles: dict[int, str] = {}
    with ThreadPoolExecutor(2) as threads:
        begin = begin or (lambda call: threads.submit(call).result)
        track = survey.track(surveyed=True).geometry.to_numpy()
        corridor = begin(partial(corridor_relief, rasters / HEIGHT / f"{CORRIDOR}.vrt", track))
        for index, file in enumerate(files):
            crossings = survey.crossings[index * SHEETS_PER_PART :][:SHEETS_PER_PART]
            sheets, drawn = [], [begin(partial(pictures_of, rasters, c.id)) for c in crossings]
            for crossing, pictures in zip(crossings, (each() for each in drawn), strict=True):
                reliefs += [pictures[0]] if pictures[0] else []
                sheets.append(build_sheet(crossing, pictures, units, all_rules=all_rules))
            answers = {
                sheet.rank: map_items.whole_answer(crossing, sheet, units)
                for crossing, sheet in zip(crossings, sheets, strict=True)
            }
            bundles |= map_items.bundles(answers)
            summary = build_summary(survey, crossings, units, first=index == 0)
            part = Part(index + 1, files, summary, sheets)
            page = render("report.html", **vars(part), sheet_files=sheet_files)
            written.append(_write(folder / file, page.encode()))
            if pdf:
                content = report_pdf(part, letter_paper=american)
                written.append(_write((folder / file).with_suffix(".pdf"), content))
    _write(
        folder / MAP, map_page(survey, units, corridor(), reliefs, bundles, sheet_files).encode()
    )
    return [folder / MAP, *(path for path in written if path.parent == folder)]


def _write(path: Path, content: bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path
