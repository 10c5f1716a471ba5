"""The message bar."""

from __future__ import annotations

import html
from typing import Callable

from qgis import utils
from qgis.core import Qgis
from qgis.PyQt.QtWidgets import QPushButton

from .about import NAME


def tell(text: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Info) -> None:
    """A warning stays until it is closed."""
    seconds = 6 if level in (Qgis.MessageLevel.Info, Qgis.MessageLevel.Success) else 0
    utils.iface.messageBar().pushMessage(NAME, html.escape(text, quote=False), level, seconds)


def offer(text: str, choices: dict[str, Callable[[], None]]) -> None:
    """A message with a button for each choice."""
    bar = utils.iface.messageBar()
    item = bar.createMessage(NAME, html.escape(text, quote=False))
    for title, action in choices.items():
        button = QPushButton(title)
        button.clicked.connect(lambda _=False, action=action: (bar.popWidget(item), action()))
        item.layout().addWidget(button)
    bar.pushWidget(item, Qgis.MessageLevel.Warning)
