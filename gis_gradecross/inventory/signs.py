"""The crossings that call for a low-clearance sign, and the bus routes that are bad for buses."""

import numpy as np
import pandas as pd

from gis_gradecross.core.verdicts import CLEAR, DANGEROUS, MARGINAL, UNKNOWN, VERDICTS, verdict_rank
from gis_gradecross.inventory.scene import matched, rejected
from gis_gradecross.results.tables import Results

NEEDED, _, _, NOT_NEEDED = NEEDS = "needed", "may_be_needed", "unknown", "not_needed"
NOT_LISTED, NOT_RECORDED, LISTED = SIGNS = "not_listed", "not_recorded", "listed"
WHO_AND_WHERE = ["inventory_id", "road_name", "access", "railroad", "county", "milepost"]

_SCHOOL_BUS = r"(?i)school.?bus"


def sign_list(results: Results) -> pd.DataFrame:
    """Where any vehicle grounds or may, and the signs that none needs; the most pressing first."""
    crossings = results.crossings[~rejected(results.crossings)]
    ids, rows = crossings["crossing_id"], results["inventory"][matched(results["inventory"])]
    judged = vehicle_verdicts(results)
    names = {
        verdict: ids.map(own.groupby("crossing_id")["vehicle"].agg(", ".join)).astype("string")
        for verdict in (DANGEROUS, MARGINAL, UNKNOWN)
        for own in [judged[judged["verdict"] == verdict]]
    }
    need = np.select([each.notna() for each in names.values()], NEEDS[:3], NOT_NEEDED)
    signed = ids.map(rows.groupby("crossing_id")["low_clearance_sign"].max()).astype("boolean")
    sign = np.select([signed.isna(), signed.isin([True])], [NOT_RECORDED, LISTED], NOT_LISTED)
    table = with_entries(crossings[["crossing_id", "geometry"]], results).assign(
        need=pd.Categorical(need, NEEDS),
        sign=pd.Categorical(sign, SIGNS),
        vehicles_grounded=names[DANGEROUS],
        vehicles_marginal=names[MARGINAL],
        least_margin_m=ids.map(judged.groupby("crossing_id")["margin_m"].min()).astype(float),
        survey_date=crossings["survey_date"],
    )
    wanted = np.isin(need, NEEDS[:2]) | (sign == LISTED) | crossings["verdict"].isin([UNKNOWN])
    return table[wanted].sort_values(["need", "sign", "least_margin_m", "crossing_id"])


def bus_list(results: Results) -> pd.DataFrame:
    """The rows on a school-bus route whose crossing is not clear for a school bus, worst first."""
    rows, vehicles = results["inventory"], results["vehicles"]
    rows = rows[rows["school_bus_route"].isin([True]) & ~rows["status"].isin(["excluded"])]
    rows = rows[~rows["status"].isin(["not_found"])]
    is_bus = (vehicles["name"] + " " + vehicles["title"].fillna("")).str.contains(_SCHOOL_BUS)
    judged = vehicle_verdicts(results)
    worst = judged[judged["vehicle"].isin(vehicles["name"][is_bus])].drop_duplicates("crossing_id")
    table = rows[[*WHO_AND_WHERE, "school_buses", "crossing_id", "geometry"]].merge(
        worst, "left", "crossing_id"
    )
    table["verdict"] = pd.Categorical(table["verdict"].fillna(UNKNOWN), VERDICTS)
    places = results.crossings.drop_duplicates("crossing_id").set_index("crossing_id").geometry
    measured = table["crossing_id"].notna()
    table.loc[measured, "geometry"] = places[table["crossing_id"][measured]].to_numpy()
    return table[table["verdict"] != CLEAR].sort_values(["verdict", "margin_m", "inventory_id"])


def vehicle_verdicts(results: Results) -> pd.DataFrame:
    """Each vehicle at each crossing, by its worst part, worst first; `unknown` if not judged."""
    columns = ["crossing_id", "vehicle", "verdict", "margin_m", "uncertainty_m"]
    crossings = pd.DataFrame(results.crossings[columns]).fillna({"vehicle": "deciding"})
    judged = pd.concat([results["clearances"][columns], crossings])
    ranks = judged["verdict"].fillna(UNKNOWN).map(verdict_rank).astype(int)
    judged = judged.assign(rank=ranks).sort_values(["rank", "margin_m", "vehicle"])
    every = crossings[["crossing_id"]].merge(results["vehicles"]["name"].rename("vehicle"), "cross")
    judged = pd.concat([judged, every.assign(rank=verdict_rank(UNKNOWN))])
    judged = judged.drop_duplicates(["crossing_id", "vehicle"]).sort_values("rank", kind="stable")
    verdicts = np.array(VERDICTS)[judged.pop("rank").to_numpy(int)]
    # The margin on a road that was only partly seen is no figure to act on.
    judged.loc[verdicts == UNKNOWN, ["margin_m", "uncertainty_m"]] = np.nan
    return judged.assign(verdict=verdicts).reset_index(drop=True)


def with_entries(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """A table with a `crossing_id`, led by what the database says of each crossing."""
    rows = results["inventory"][matched(results["inventory"])]
    nearest = rows.sort_values("offset_m", kind="stable").groupby("crossing_id")[WHO_AND_WHERE]
    return table.join(nearest.first(), on="crossing_id")[[*WHO_AND_WHERE, *table]]
