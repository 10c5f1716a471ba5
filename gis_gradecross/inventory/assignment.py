"""The probability of each pairing, over every one-to-one assignment of listings to sites."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from heapq import nlargest
from math import prod

UNMATCHED = -1
READINGS_KEPT = 400
NEGLIGIBLE = 1e-9

Pair = tuple[int, int]
"""A listing and its site."""
Link = Callable[[Pair | None, Pair, Pair], float]
"""How well a pair goes with the two pairs before it, as a factor on its odds."""
Reading = tuple[frozenset[int], Pair | None, Pair | None]
"""All that later listings need to know of the earlier ones: sites taken, and the last two pairs."""
Step = list[tuple[Reading, int, float, Reading]]


def pairing_probabilities(
    order: Sequence[int], odds: Mapping[int, Mapping[int, float]], link: Link
) -> dict[int, dict[int, float]]:
    """For each listing, the probability of each of its sites and of `UNMATCHED`.

    An assignment weighs the product of its pairs' `odds` and `link` factors. This is the
    forward-backward algorithm along `order`: exact until more than `READINGS_KEPT` partial
    assignments are in play, and in time proportional to the number of listings.
    """
    forward: dict[Reading, float] = {(frozenset(), None, None): 1.0}
    history: list[tuple[dict[Reading, float], Step]] = []
    for listing, claims in zip(order, _later_claims(order, odds), strict=True):
        step = _extend(forward, listing, odds[listing], frozenset(claims), link)
        history.append((forward, step))
        forward = _likeliest(forward, step, claims)
        step[:] = [move for move in step if move[3] in forward]

    backward: Mapping[Reading, float] = dict.fromkeys(forward, 1.0)
    probabilities = {}
    for listing, (forward, step) in zip(reversed(order), reversed(history), strict=True):
        earlier: dict[Reading, float] = defaultdict(float)
        shares: dict[int, float] = defaultdict(float)
        for before, site, weight, after in step:
            earlier[before] += weight * backward[after]
            shares[site] += forward[before] * weight * backward[after]
        total = sum(shares.values())
        probabilities[listing] = {site: share / total for site, share in shares.items()}
        backward = defaultdict(float, {reading: mass / total for reading, mass in earlier.items()})
    return probabilities


def _later_claims(
    order: Sequence[int], odds: Mapping[int, Mapping[int, float]]
) -> list[dict[int, float]]:
    """After each listing: the sites wanted on both sides of it, and their worth to later ones."""
    first_wanted = {site: listing for listing in reversed(order) for site in odds[listing]}
    claims: dict[int, float] = {}
    after_each = []
    for listing in reversed(order):
        after_each.append(dict(claims))
        total = sum(odds[listing].values())
        for site, weight in odds[listing].items():
            claims[site] = max(claims.get(site, 1.0), (1 + total) / (1 + total - weight))
            if first_wanted[site] == listing:
                del claims[site]
    return after_each[::-1]


def _extend(
    readings: Mapping[Reading, float],
    listing: int,
    odds: Mapping[int, float],
    wanted_later: frozenset[int],
    link: Link,
) -> Step:
    step: Step = []
    for reading in readings:
        taken, before_last, last = reading
        step.append((reading, UNMATCHED, 1.0, (taken & wanted_later, before_last, last)))
        for site in odds.keys() - taken:
            pair = (listing, site)
            weight = odds[site] * (link(before_last, last, pair) if last else 1.0)
            step.append((reading, site, weight, ((taken | {site}) & wanted_later, last, pair)))
    return step


def _likeliest(
    readings: Mapping[Reading, float], step: Step, claims: Mapping[int, float]
) -> dict[Reading, float]:
    masses: dict[Reading, float] = defaultdict(float)
    for before, _, weight, after in step:
        masses[after] += readings[before] * weight
    # A reading that leaves a site for a later listing looks poor now, and must not be dropped.
    promise = {r: mass / prod(claims[site] for site in r[0]) for r, mass in masses.items()}
    kept = nlargest(READINGS_KEPT, promise, key=promise.__getitem__)
    best = promise[kept[0]]
    return {r: masses[r] / best for r in kept if promise[r] > NEGLIGIBLE * best}
