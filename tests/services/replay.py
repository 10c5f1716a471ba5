"""A stand-in, on loopback, for a file server and for the public services.

The replies are written from the services' specifications and from recorded samples. They are not
recordings themselves, and the live services may differ from them.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import shapely

from gis_gradecross import Services

ADDRESSES = {
    "fra_inventory": "resource/crossings.json",
    "rail_network": "rail/query",
    "lidar_index": "resources.geojson",
    "survey_dates": "WESM.csv",
    "terrain_search": "products",
}


class Replay(ThreadingHTTPServer):
    """Serves the files of `folder`, and searches the lists below, `page` entries at a time.

    `fault(number, path)` may return a status, a body to send with status 200, `"whole"` to ignore
    a range, `"cut"` to break off, or `"stall"`. `sent` has the path, range and bytes of each reply.
    """

    daemon_threads, request_queue_size = True, 128

    def __init__(self, folder, latency_s=0.0, page=2):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.latency_s, self.page = Path(folder), latency_s, page
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.rows, self.rail_lines, self.tiles, self.items = [], [], [], []
        self.fault, self.retry_after = lambda number, path: None, "0"
        self.sent, self.asked, self.busy, self.busiest = [], 0, 0, 0
        self.lock, self.closing = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client may hang up."""

    def services(self, **changes):
        return Services(**{key: f"{self.url}/{path}" for key, path in ADDRESSES.items()} | changes)

    def write_config(self, path, **changes):
        table = vars(self.services(**changes))
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in table.items()]
        path.write_text("".join(["[services]\n", *lines]))
        return path

    def answer(self, path, query):
        """What a service would send, or None for a file."""
        if path == ADDRESSES["fra_inventory"]:
            return self._socrata(query)
        if path == ADDRESSES["rail_network"]:
            box, first = _box(query["geometry"]), int(query["resultOffset"])
            lines = [line for line in self.rail_lines if line.intersects(box)]
            paths = [list(line.coords) for line in lines[first : first + self.page]]
            more = {"exceededTransferLimit": True} if first + self.page < len(lines) else {}
            return {"features": [{"geometry": {"paths": [path]}} for path in paths], **more}
        if path == ADDRESSES["terrain_search"]:
            box, first = _box(query["bbox"]), int(query["offset"])
            corners = "minX", "minY", "maxX", "maxY"
            tiles = [
                {"downloadURL": url, "boundingBox": dict(zip(corners, area.bounds, strict=True))}
                for url, area in self.tiles
                if area.intersects(box)
            ]
            return {"total": len(tiles), "items": tiles[first : first + self.page], "errors": []}
        return self._stac(query) if path == "stac/search" else None

    def _socrata(self, query):
        rows = [r for r in self.rows if all(r.get(k) == v for k, v in query.items() if k[0] != "$")]
        if where := re.fullmatch(r"within_box\(geocoded_lat_long,(.*)\)", query.get("$where", "")):
            north, west, south, east = map(float, where[1].split(","))
            rows = [
                row
                for row in rows
                if west < float(row.get("longitude", "nan")) < east
                and south < float(row["latitude"]) < north
            ]
        first = int(query.get("$offset", 0))
        if query.get("$order") != ":id" and first:
            rows.reverse()
        return rows[first : first + min(self.page, int(query.get("$limit", 1000)))]

    def _stac(self, query):
        """As the Planetary Computer does, it asks for later pages by POST."""
        box, first = _box(query.get("bbox", "-180,-90,180,90")), int(query.get("token", 0))
        items = [item for item in self.items if shapely.box(*item["bbox"]).intersects(box)]
        body = query | {"token": first + self.page}
        onward = {"rel": "next", "method": "POST", "href": f"{self.url}/stac/search", "body": body}
        return {
            "type": "FeatureCollection",
            "features": items[first : first + self.page],
            "links": [onward] * (first + self.page < len(items)),
        }


def _box(text):
    return shapely.box(*map(float, text.split(",")))


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        path, query = unquote(address.path).lstrip("/"), dict(parse_qsl(address.query))
        if self.command == "POST":
            query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.asked += 1
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
            fault = server.fault(server.asked, path)
        server.closing.wait(3600 if fault == "stall" else server.latency_s)
        status, headers, body = self._reply(path, query, fault)
        with server.lock:
            server.busy -= 1
            if fault is None:
                server.sent.append((path, self.headers["Range"], len(body)))
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        self.close_connection = fault == "cut"
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_HEAD = do_POST = do_GET

    def _reply(self, path, query, fault):
        if isinstance(fault, int):
            return fault, {"Retry-After": self.server.retry_after}, b"{}"
        if isinstance(fault, bytes):
            return 200, {}, fault
        if (answer := self.server.answer(path, query)) is not None:
            return 200, {}, answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        if not (file := self.server.folder / path).is_file():
            return 404, {}, b""
        size, headers = file.stat().st_size, {"ETag": f'"{file.stat().st_mtime_ns}"'}
        if self.headers["If-None-Match"] == headers["ETag"]:
            return 304, headers, b""
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if not wanted or fault == "whole":
            return 200, headers, file.read_bytes()
        first, last = int(wanted[1]), min(int(wanted[2]), size - 1)
        with file.open("rb") as opened:
            opened.seek(first)
            part = {"Content-Range": f"bytes {first}-{last}/{size}"}
            return 206, headers | part, opened.read(last - first + 1)

    def log_message(self, *_):
        pass
