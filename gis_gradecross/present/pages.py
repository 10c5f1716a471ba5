"""Write the pages of an output folder."""

from pathlib import Path

from gis_gradecross.present.measures import UNITS, Units, in_united_states
from gis_gradecross.present.pdf import report_pdf
from gis_gradecross.present.ranking import Survey
from gis_gradecross.present.relief import contact_picture, corridor_relief, crossing_relief
from gis_gradecross.present.sheet import build_sheet
from gis_gradecross.present.summary import build_summary
from gis_gradecross.present.theme import render
from gis_gradecross.present.webmap import map_page
from gis_gradecross.store.atomic import replacing
from gis_gradecross.store.results import Results
from gis_gradecross.store.styles import write_raster_styles

MAP, REPORT, PDF = "map.html", "report.html", "report.pdf"
PARTS_FOLDER = "report-parts"
SHEETS_PER_PART = 200  # about 6 MB, which a browser opens and prints without strain


def write_pages(
    folder: Path, results: Results, *, pdf: bool = False, units: Units | None = None
) -> list[Path]:
    """Write the map, the report and the rasters' styles, and return the pages to open.

    A PDF that is already there is rebuilt too: it must not go on showing earlier verdicts.
    """
    survey = Survey(results)
    american = _is_american(survey)
    units = units or UNITS["imperial" if american else "metric"]
    pdf = pdf or (folder / PDF).exists()
    starts = range(0, max(len(survey.crossings), 1), SHEETS_PER_PART)
    files = [REPORT, *(f"{PARTS_FOLDER}/part-{n}.html" for n in range(2, len(starts) + 1))]
    sheet_files = {c.id: files[(c.rank - 1) // SHEETS_PER_PART] for c in survey.crossings}

    reliefs, written = [], []
    for number, (start, file) in enumerate(zip(starts, files, strict=True), 1):
        crossings, sheets = survey.crossings[start : start + SHEETS_PER_PART], []
        summary = build_summary(survey, crossings, units, first=number == 1)
        for crossing in crossings:
            relief = crossing_relief(folder / "height" / f"{crossing.id}.tif")
            contact = contact_picture(folder / "contact" / f"{crossing.id}.tif")
            sheets.append(build_sheet(crossing, relief, contact, units))
            reliefs += [relief] if relief else []
        part = {"number": number, "files": files, "first": start + 1, "last": start + len(sheets)}
        page = render(
            "report.html", summary=summary, sheets=sheets, part=part, sheet_files=sheet_files
        )
        written.append(_write(folder / file, page.encode()))
        if pdf:
            content = report_pdf(summary, sheets, part, letter_paper=american)
            written.append(_write((folder / file).with_suffix(".pdf"), content))
    for stale in {*(folder / PARTS_FOLDER).glob("part-*")} - {*written}:
        stale.unlink()

    track = survey.track(surveyed=True).geometry.to_numpy()
    corridor = corridor_relief(folder / "height" / "corridor.vrt", track)
    _write(folder / MAP, map_page(survey, units, corridor, reliefs, sheet_files).encode())
    write_raster_styles(folder)
    return [folder / MAP, *(path for path in written if path.parent == folder)]


def _is_american(survey: Survey) -> bool:
    """By a place on the line: the middle of a bent line's bounds can be over the border."""
    if not survey.seen:
        return False
    return in_united_states(*survey.to_wgs84.transform(*survey.seen[0].centroid.coords[0]))


def _write(path: Path, content: bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path
