"""STAC: static catalogues, search endpoints and item collections, QGIS's `.vpc` among them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import shapely
from shapely.geometry import shape

from gis_gradecross.core.types import Array
from gis_gradecross.services.client import (
    Client,
    ServiceError,
    beside,
    json_with,
    parse_json,
    read_document,
)
from gis_gradecross.services.items import Box, Item, query_boxes

MAX_DOCUMENTS = 200_000

_SEARCH_DEG = 0.1
_PAGE_ITEMS = 100
_TIFF = r"^(?=.*(\.tiff?\b|image/tiff))"
_ASSETS_BEST_FIRST = (
    r"copc|ept\.json",
    r"\.la[sz]\b|laszip",
    _TIFF + r"(?!.*dsm).*(dtm|dem|elevation)",
    _TIFF + r"(?!.*dsm)",
    _TIFF,
)
_NOT_HEIGHTS = r"thumbnail|overview|hillshade|preview"

Document = dict[str, Any]


class Catalogue:
    """The items of a catalogue that reach into some areas, in degrees; with None, all of them."""

    def __init__(self, location: str, areas: Array | None, client: Client) -> None:
        self._location, self._areas, self._client = location, areas, client
        self._collections: dict[str, Document] = {}

    def items(self, *, surface: bool = False) -> list[Item]:
        """Raises `ServiceError` if any part that could matter cannot be read."""
        found = {}
        try:
            for location, feature, collection in self._features():
                if self._is_near(outline := _outline(feature)) and (
                    asset := _best_asset(feature, surface)
                ):
                    href = beside(location, asset["href"])
                    collection = collection or self._collection_of(location, feature)
                    found[href] = _item(href, outline, feature, collection)
        except (KeyError, TypeError, AttributeError, shapely.errors.ShapelyError) as error:
            raise ServiceError(self._location, f"it is not valid STAC ({error!r})") from error
        return [found[href] for href in sorted(found)]

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self._areas)

    def _is_near(self, outline: shapely.Geometry | None) -> bool:
        return outline is None or self._areas is None or bool(len(self._tree.query(outline)))

    def _read(self, location: str) -> Document:
        document = read_document(location, parse_json, self._client)
        if not isinstance(document, dict) or not document.keys() & {"features", "links", "assets"}:
            raise ServiceError(location, "it is not a STAC catalogue, collection or item")
        return document

    def _features(self) -> Iterator[tuple[str, Document, Document]]:
        """Each item, with the place that its links start from and its collection if known."""
        if re.search(r"//.*/(search|items)/?$", self._location.split("?")[0]):
            yield from self._searched(self._location, {})
            return
        level: dict[str, Document] = {self._location: {}}
        seen = set(level)
        while level:
            below: dict[str, Document] = {}
            documents = self._client.each(self._read, level)
            for (location, collection), document in zip(level.items(), documents, strict=True):
                links = _links(location, document)
                if "extent" in document:
                    collection = document
                    if not any(
                        map(self._is_near, map(_box, document["extent"]["spatial"]["bbox"]))
                    ):
                        continue
                if endpoint := links.get("items" if "extent" in document else "search"):
                    yield from self._searched(endpoint[0], collection)
                    continue
                features = [document] * (document.get("type") == "Feature")
                for feature in document.get("features", features):
                    yield location, feature, collection
                for link in document.get("links") or []:
                    if link["rel"] == "next" and link.get("method") == "POST":  # A saved search.
                        url, links["next"] = beside(location, link["href"]), []
                        rest = _pages(url, "POST", link.get("body"), self._client)
                        yield from ((url, feature, collection) for feature in rest)
                onward = [href for rel in ("child", "item", "next") for href in links.get(rel, [])]
                below |= dict.fromkeys((href for href in onward if href not in seen), collection)
            seen |= below.keys()
            if len(seen) > MAX_DOCUMENTS:
                cause = f"it links to over {MAX_DOCUMENTS:,} files; give one of its collections"
                raise ServiceError(self._location, cause)
            level = below

    def _searched(self, url: str, collection: Document) -> Iterator[tuple[str, Document, Document]]:
        boxes = [None] if self._areas is None else query_boxes(self._areas, _SEARCH_DEG)
        for features in self._client.each(lambda box: _search(url, box, self._client), boxes):
            yield from ((url.split("?")[0], feature, collection) for feature in features)

    def _collection_of(self, location: str, feature: Document) -> Document:
        """It gives only the survey's title and credit, which are not worth a failure."""
        for href in _links(location, feature).get("collection", []):
            if href not in self._collections and urlsplit(href)[:2] == urlsplit(location)[:2]:
                self._collections[href] = {}
                with suppress(ServiceError):
                    self._collections[href] = self._read(href)
            return self._collections.get(href, {})
        return {}


def _search(url: str, box: Box | None, client: Client) -> list[Document]:
    """Every page of a search. The query of `url` narrows it, as `?collections=NAME` does."""
    endpoint, query = url.split("?")[0], dict(parse_qsl(urlsplit(url).query))
    query = {"limit": str(_PAGE_ITEMS)} | query | ({"bbox": ",".join(map(str, box))} if box else {})
    return _pages(endpoint, "GET", query, client)


def _pages(url: str, method: str, query: Document | None, client: Client) -> list[Document]:
    """The items of one page and of all that follow it."""
    from pystac_client.stac_api_io import StacApiIO

    asked: set[str] = set()

    class Pages(StacApiIO):
        """pystac-client would take an error with status 200 for the last page."""

        def request(
            self, href: str, method: str | None = None, headers: Any = None, parameters: Any = None
        ) -> str:
            if (request := repr((href, parameters))) in asked or len(asked) > MAX_DOCUMENTS:
                raise ServiceError(url, "its pages never end")
            asked.add(request)

            def checked(content: bytes) -> str:
                json_with("features")(content)
                return content.decode()

            sent = {"json" if method == "POST" else "params": parameters}
            return client.ask(
                beside(url, href), checked, method=method or "GET", headers=headers, **sent
            )

    return [item for page in Pages().get_pages(url, method, query) for item in page["features"]]


def _links(location: str, document: Document) -> dict[str, list[str]]:
    links: dict[str, list[str]] = {}
    for link in document.get("links") or []:
        links.setdefault(link["rel"], []).append(beside(location, link["href"]))
    return links


def _box(bounds: list[float]) -> shapely.Geometry | None:
    """A STAC box has four numbers, or six with heights. None for one that tells nothing."""
    if len(bounds) not in (4, 6):
        return None
    west, south, east, north = np.reshape(bounds, (2, -1))[:, :2].ravel()
    return shapely.box(west, south, east, north) if -180 <= west <= east <= 180 else None


def _outline(feature: Document) -> shapely.Geometry | None:
    if not feature.get("geometry"):
        return _box(feature.get("bbox") or [])
    outline = shapely.force_2d(shape(feature["geometry"]))
    # A virtual point cloud of files that state no CRS has their own coordinates here.
    return shapely.make_valid(outline) if np.abs(outline.bounds).max() <= 180 else None


def _best_asset(feature: Document, surface: bool) -> Document | None:
    """Points before a terrain model before any other raster, unless a surface is wanted."""
    ranked = []
    for key, asset in (feature.get("assets") or {}).items():
        file = asset["href"].split("?")[0].rsplit("/", 1)[-1]
        words = " ".join([key, file, asset.get("type") or "", *asset.get("roles", [])]).lower()
        kinds = [n for n, kind in enumerate(_ASSETS_BEST_FIRST) if re.search(kind, words)]
        if kinds and not re.search(_NOT_HEIGHTS, words):
            is_second = surface and "dsm" not in words
            ranked.append((is_second, kinds[0], asset.get("gsd") or asset.get("eo:gsd") or 0, key))
    return feature["assets"][min(ranked)[-1]] if ranked else None


def _item(
    href: str, outline: shapely.Geometry | None, feature: Document, collection: Document
) -> Item:
    said = {**collection, **(feature.get("properties") or {})}
    owners = [
        provider["name"]
        for provider in said.get("providers") or []
        if {"licensor", "producer"} & set(provider.get("roles") or ["producer"])
    ]
    licence = [said["license"]] if said.get("license") not in (None, "proprietary", "other") else []
    # The `datetime` of an EPT or of a virtual point cloud is when that was built.
    built = "ept.json" in href or (
        not (collection or feature.get("collection")) and "pc:count" in said
    )
    day = said.get("end_datetime") or (None if built else said.get("datetime"))
    code = said.get("proj:code") or said.get("proj:epsg")
    return Item(
        href,
        outline,
        collection.get("title")
        or feature.get("collection")
        or collection.get("id")
        or feature.get("id"),
        _date(day),
        ", ".join([*owners, *licence]) or None,
        said.get("proj:wkt2") or (f"EPSG:{code}" if isinstance(code, int) else code),
    )


def _date(text: str | None) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat((text or "")[:10])
    return None
