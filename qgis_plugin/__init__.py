"""The gradecross plugin for QGIS. It runs the `gradecross` program, and analyses nothing itself."""


def classFactory(iface: object) -> object:
    """Called by QGIS, and by `qgis_process`."""
    from .plugin import Plugin

    return Plugin()
