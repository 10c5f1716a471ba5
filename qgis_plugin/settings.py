"""What the plugin keeps in the QGIS profile."""

from qgis.core import QgsSettings

from .about import NAME


def setting(name: str) -> str:
    """Empty if it was never set."""
    return QgsSettings().value(f"{NAME}/{name}", "", str)


def set_setting(name: str, value: object) -> None:
    """Store a value as text."""
    QgsSettings().setValue(f"{NAME}/{name}", str(value))  # noqa: QGS202 - it returns nothing
