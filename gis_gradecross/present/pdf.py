"""The report as a PDF, set by Typst, which needs no browser."""

import json

from gis_gradecross.present.document import Part
from gis_gradecross.present.theme import render, source, verdict_swatches
from gis_gradecross.store.styles import layer_style


def report_pdf(part: Part, *, letter_paper: bool) -> bytes:
    """One part of the report. The content goes in as JSON, so that no text is read as markup."""
    symbols = layer_style("crossings").symbols
    content = {
        **vars(part),
        "paper": "us-letter" if letter_paper else "a4",
        "css": render("drawing.css"),
        "swatches": verdict_swatches(),
        "colours": {verdict: symbol.fill for verdict, symbol in symbols.items()},
    }
    inputs = {"content": json.dumps(content, default=vars)}
    import typst  # Slow to load, and most runs write no PDF.

    return typst.compile(source("report.typ").encode(), sys_inputs=inputs)
