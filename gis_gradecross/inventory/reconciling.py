"""Results and a database in; results with the database's layers out."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS, Transformer
from scipy.spatial import KDTree

from gis_gradecross.core.errors import GradecrossWarning
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Array
from gis_gradecross.inventory.checks import COORDINATE_FAULTS
from gis_gradecross.inventory.coordinates import WGS84, transform
from gis_gradecross.inventory.corrections import DECLINED, MADE, with_corrections
from gis_gradecross.inventory.database import Inventory
from gis_gradecross.inventory.dialects import EXCLUSIONS
from gis_gradecross.inventory.findings import EXCLUSION_WORDS, find
from gis_gradecross.inventory.matching import ON_THIS_LINE_WITHIN_M, match
from gis_gradecross.inventory.osm import plan_edit
from gis_gradecross.inventory.priority import with_priority
from gis_gradecross.inventory.repairs import (
    ALL_MIX_UPS,
    NO_POSITION,
    ROWS_TO_TELL_A_LONE_ONE,
    within,
)
from gis_gradecross.inventory.scene import MatchingSurvey, matched, matching_survey
from gis_gradecross.inventory.settling import settled, standing, stored_rows
from gis_gradecross.inventory.sight import device_findings, with_listed_speeds
from gis_gradecross.inventory.unplaced import place_by_milepost, unplaced_rows
from gis_gradecross.results.schema import DTYPES, LAYERS
from gis_gradecross.results.tables import Results


def reconcile_results(results: Results, inventory: Inventory | None) -> Results:
    """Match the crossings with a database, and set their `priority`.

    Whatever an earlier database left in `results` is replaced. Without a database it stays, as
    reviewed. `meta["inventory"]` gains the counts, including the rows too far away to be drawn.
    """
    if inventory is None:
        if "inventory" in results.layers:
            results = _with_rows(results, _corrected(stored_rows(results), results))
        return with_priority(results)
    scene = matching_survey(results)
    inventory, near, xy = _near_the_survey(inventory, scene, results.crs)
    if not len(near) and "screened" not in results.meta:  # There, each row has its own reason.
        path, reach_m = inventory.source.path, inventory.options.reach_m
        _note(f"{path}: no row lies within {reach_m:g} m of the track. Check its area and its CRS.")
    all_near = inventory.located.sum() == len(near)
    rows = _statuses(inventory.attributes(near).assign(x=xy[:, 0], y=xy[:, 1]), scene, inventory)
    if not inventory.located.all():
        unplaced = unplaced_rows(inventory, rows, results["reviews"]["inventory_id"].dropna())
        rows = pd.concat([rows, place_by_milepost(unplaced, rows, scene, one_line=all_near)])
    rows = _corrected(_as_listed(rows.sort_index(), inventory), results)
    if inventory.source.is_osm:
        rows = with_corrections(_with_bent_ways(rows, inventory, results.crs), standing(results))
    mix_up = inventory.mix_up
    summary = {
        "dialect": inventory.source.dialect.title,
        "rows": len(inventory),
        "without_position": int((~inventory.located).sum()),
        "records_signs": bool(inventory.source.dialect.columns(["low_clearance_sign"])),
        "reach_m": inventory.options.reach_m,
        "slip": mix_up and {"kind": mix_up.kind, "matrix": mix_up.matrix.tolist()},
    }
    inputs = {**results.meta.get("inputs", {}), "inventory": str(inventory.source.path)}
    meta = {**results.meta, "inputs": inputs, "inventory": summary}
    return with_priority(_with_rows(replace(results, meta=meta), rows))


def _as_listed(rows: pd.DataFrame, inventory: Inventory) -> pd.DataFrame:
    """With every field of the layer, and where the file itself says that each row is."""
    places = inventory.source.positions.index.get_indexer(rows.index)
    rows = rows.assign(source_row=rows.index, position_fault=inventory.position_faults(places))
    rows[["listed_longitude", "listed_latitude"]] = inventory.listed[places]
    kinds = {name: DTYPES[field.kind] for name, field in LAYERS["inventory"].fields.items()}
    return rows.reindex(columns=[*kinds, "x", "y"]).astype(kinds | {"reason": object})


def _corrected(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """A person has the last word on the matches. Which rows they leave to move is told first."""
    crossings = standing(results)
    return with_corrections(settled(with_corrections(rows, crossings), results), crossings)


def _with_bent_ways(rows: pd.DataFrame, inventory: Inventory, crs: CRS) -> pd.DataFrame:
    made = rows[rows["correction"].isin(MADE)]
    degrees = transform(made[["to_x", "to_y"]].to_numpy(float), crs, WGS84)
    nodes = pd.Series(inventory.source.node_ids(made["source_row"]), made.index)
    edit = plan_edit(inventory.source.path, dict(zip(nodes, map(tuple, degrees), strict=True)))
    return rows.assign(bends_way=~nodes.isin(list(edit.moves)))


def _with_rows(results: Results, rows: pd.DataFrame) -> Results:
    """Set all that follows from the rows' matches and corrections."""
    said = pd.DataFrame([reason.fields() for reason in rows["reason"]], rows.index)
    rows = rows.assign(**said)
    unplaced, rows = rows[rows["to_x"].isna()], rows[rows["to_x"].notna()]
    # A row with no position of its own is drawn at its crossing.
    rows = rows.assign(x=rows["x"].fillna(rows["to_x"]), y=rows["y"].fillna(rows["to_y"]))
    moved = rows[rows["correction"].notna() & ~rows["correction"].isin([DECLINED])]
    ends = moved[["x", "y", "to_x", "to_y"]].to_numpy(float).reshape(-1, 2, 2)
    moved = moved.assign(status=moved["correction"], geometry=shapely.linestrings(ends))
    rows = rows.assign(geometry=shapely.points(rows[["x", "y"]].to_numpy(float)))

    nearest_first = rows[matched(rows)].sort_values("offset_m", kind="stable")
    listed = nearest_first.groupby("crossing_id")[["inventory_id", "road_name"]].first()
    crossings = results.crossings
    results = results.with_layers(
        crossings=crossings.assign(
            **{name: crossings["crossing_id"].map(listed[name]) for name in listed}
        ),
        inventory=_fields_of("inventory", rows),
        unplaced=_fields_of("unplaced", unplaced),
        corrections=_fields_of("corrections", moved),
    )
    results = with_listed_speeds(_counting_far_rows(results))
    return results.with_layers(findings=[*find(results), *device_findings(results)])


def _counting_far_rows(results: Results) -> Results:
    if not (counts := results.meta.get("inventory")):
        return results
    near = (~results["inventory"]["position_fault"].isin(NO_POSITION)).sum()
    far = max(counts["rows"] - counts["without_position"] - int(near), 0)
    return replace(results, meta={**results.meta, "inventory": counts | {"far_from_survey": far}})


def _fields_of(layer: str, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.reindex(columns=[*LAYERS[layer].fields, "geometry"])


def _near_the_survey(
    inventory: Inventory, scene: MatchingSurvey, crs: CRS
) -> tuple[Inventory, Array, Array]:
    """The database as it fits the survey, its rows within reach of the track, and their x and y."""
    reach_m, path = inventory.options.reach_m, inventory.source.path
    if len(scene.piece_xy):
        extent = (
            *scene.piece_xy.min(axis=0) - 2 * reach_m,
            *scene.piece_xy.max(axis=0) + 2 * reach_m,
        )
        bounds = list(Transformer.from_crs(crs, WGS84, always_xy=True).transform_bounds(*extent))

        def near(degrees: Array) -> tuple[Array, Array]:
            rows = np.flatnonzero(within(degrees, bounds))
            xy = transform(degrees[rows], WGS84, crs)
            close = scene.piece_tree.query(xy, distance_upper_bound=reach_m)[0] <= reach_m
            return rows[close], xy[close]

        for mix_up in (inventory.mix_up, None, *ALL_MIX_UPS):
            reading = inventory if mix_up is inventory.mix_up else inventory.undoing(mix_up)
            rows, xy = near(reading.degrees)
            # A mirrored network may graze the track, but would not stand on its crossings.
            mirrored = reading is not inventory and mix_up and mix_up.kind == "sign_flipped"
            if not len(rows) or (mirrored and (scene.standing_on(xy) < 0).mean() > 2 / 3):
                continue
            if reading.mix_up:
                _note(f"{path}, in every row: {COORDINATE_FAULTS[reading.mix_up.kind]}")
            # A few rows cannot show each other up, but the survey can.
            for slip in ALL_MIX_UPS if len(reading) < ROWS_TO_TELL_A_LONE_ONE else ():
                reading = reading.mending(
                    np.setdiff1d(near(slip.undo(reading.listed))[0], rows), slip
                )
            return reading, *near(reading.degrees)
    return inventory, np.empty(0, int), np.empty((0, 2))


def _note(message: str) -> None:
    warnings.warn(message, GradecrossWarning, stacklevel=2)


def _statuses(rows: pd.DataFrame, scene: MatchingSurvey, inventory: Inventory) -> pd.DataFrame:
    is_excluded = rows[list(EXCLUSIONS)].any(axis="columns")
    excluded = rows[is_excluded]
    reach_m, per_track = inventory.options.reach_m, inventory.source.dialect.row_per_track
    opened = match(rows[~is_excluded], excluded[["x", "y"]].to_numpy(), scene, reach_m, per_track)
    free = np.setdiff1d(np.flatnonzero(scene.is_crossing), opened["site"])
    return pd.concat([opened, _excluded(excluded, free, scene)]).loc[rows.index]


def _excluded(rows: pd.DataFrame, free: Array, scene: MatchingSurvey) -> pd.DataFrame:
    """A `free` crossing, which no open row accounts for, is pointed out at the nearest of these."""
    offset_m, nearest = KDTree(rows[["x", "y"]].to_numpy()).query(scene.site_xy[free])
    found = scene.sites.iloc[free][["crossing_id"]].assign(offset_m=offset_m, row=nearest)
    found = found[offset_m <= ON_THIS_LINE_WITHIN_M].sort_values("offset_m").drop_duplicates("row")
    rows = rows.join(found.set_axis(rows.index[found["row"]]))
    listed_as = rows[list(EXCLUSIONS)].idxmax(axis="columns")
    reasons = [
        Reason(
            "entry_excluded_but_seen" if seen else "entry_excluded",
            {"listed": EXCLUSION_WORDS[why]},
        )
        for why, seen in zip(listed_as, rows["crossing_id"].notna(), strict=True)
    ]
    return rows.assign(status="excluded", excluded_as=listed_as, reason=reasons)
