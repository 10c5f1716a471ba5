"""QML styles: the one source of colours and classes, installed as `gis_gradecross.styles`."""
