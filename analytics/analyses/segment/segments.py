"""The segment analysis."""

import numpy as np
import polars as pl

from analytics.analyses.segment import hierarchy, identity, kmeans, naming
from analytics.analyses.segment.count import MOST, choose_count
from analytics.config.settings import Segment
from analytics.dataset import Array, Dataset, Frames, Scored, State, Summary, id_text
from analytics.errors import NotPossible
from analytics.modelling import features
from analytics.modelling.cores import one_thread
from analytics.wording import counted, percent

FEWEST_USERS = 10
DESCRIBED_USERS, MAPPED_USERS = 30_000, 1200
#: Users lie this much further from their segments' centres than at the fit, before we warn.
DRIFTED = 1.3


def fit(data: Dataset, settings: Segment) -> State:
    chosen = features.choose(data, settings.features)
    if not chosen["names"]:
        raise NotPossible("There is nothing to group users by. Add an [events] query, or numeric columns to [users].")
    if settings.count is None and data.users.height < FEWEST_USERS:
        raise NotPossible(
            f"Too little data: {counted(data.users.height, 'user')}. Segments need {FEWEST_USERS}, or a --count."
        )
    values = features.measure(chosen, data)
    scale = features.fit_scale(chosen, values, tame=settings.scale == "auto")
    points = features.scaled(values, scale)
    distinct = kmeans.distinct_rows(points, max(settings.count or MOST, 2))
    if distinct < max(settings.count or 2, 2):
        kinds = "the users are all alike" if distinct == 1 else f"only {distinct} users differ from each other"
        raise NotPossible(f"Too little data: {kinds}. Lower --count, or choose other --features.")

    state: State = {"method": settings.method, "features": chosen, "scale": scale}
    grouping = _kmeans if settings.method == "kmeans" else _tree
    state |= grouping(points, data, settings, distinct, bool(chosen["activity"]))
    labels = _labels(state, points, data.jobs)
    state["ids"] = identity.stable_ids(labels, state["count"], data)
    sizes = np.maximum(np.bincount(labels, minlength=state["count"]), 1)
    state["means"] = np.array([np.bincount(labels, column, state["count"]) / sizes for column in points.T]).T
    now = _survey(state, data)
    return state | {"names": [segment["name"] for segment in now["described"]], "spread": now["spread"]}


def _kmeans(points: Array, data: Dataset, settings: Segment, distinct: int, gradual: bool) -> State:
    count = settings.count
    if count is None:
        some = points[np.argsort(data.user_hashes, kind="stable")[:5000]]

        def labels_for(count: int) -> Array:
            return kmeans.nearest(some, kmeans.centres(some, count, data.seed, data.jobs, [(None, 6)]))

        most = kmeans.distinct_rows(some, distinct)
        count = choose_count(some, labels_for, most, data.seed, gradual=gradual) if most > 1 else 2
    return {"count": count, "centres": kmeans.centres(points, count, data.seed, data.jobs)}


def _tree(points: Array, data: Dataset, settings: Segment, distinct: int, gradual: bool) -> State:
    tree = hierarchy.grow(points, settings.method, data.user_hashes)
    leaves, most = points[tree.users], int((tree.heights > 0).sum()) + 1
    if most < max(settings.count or 2, 2):
        raise NotPossible("Too few of the sampled users differ for a tree. Use --method kmeans.")
    count = settings.count
    if count is None:
        drawn = np.repeat(np.arange(len(leaves)), tree.weights.astype(int))
        count = choose_count(leaves[drawn], lambda count: tree.labels(count)[drawn], most, data.seed, gradual=gradual)
    figures: State = {"built_on": tree.built_on, "heights": tree.heights}
    if settings.method == "diana":
        from analytics.analyses.segment.diana import divisive_coefficient

        figures["divisive_coefficient"] = divisive_coefficient(tree.order, tree.heights, tree.weights)
    return {
        "count": count,
        "leaves": leaves,
        "leaf_labels": tree.labels(count),
        "leaf_users": id_text(data.users["id"].gather(tree.users)).to_list(),
        "cut_heights": tree.heights[tree.cuts(count)].tolist(),
        "tree": figures,
    }


def _labels(state: State, points: Array, jobs: int) -> Array:
    if "centres" in state:
        return kmeans.nearest(points, state["centres"])
    return hierarchy.place(points, state["leaves"], state["leaf_labels"], jobs)


def is_compatible(state: State, data: Dataset, settings: Segment) -> bool:
    same_features = set(state["features"]["names"]) == set(features.choose(data, settings.features)["names"])
    return same_features and len(state.get("leaves", [None])) > 0


def still_fits(state: State, data: Dataset) -> bool:
    return not _drifted(state, _survey(state, data))


def _drifted(state: State, now: State) -> bool:
    return bool(now["spread"] > DRIFTED * state["spread"] + 1e-9)


def forget(state: State, ids: set[str]) -> State:
    if "leaves" not in state:
        return state
    keep = np.array([user not in ids for user in state["leaf_users"]], bool)
    users = [user for user in state["leaf_users"] if user not in ids]
    return state | {
        "leaves": state["leaves"][keep],
        "leaf_labels": state["leaf_labels"][keep],
        "leaf_users": users,
    }


def refresh(state: State, data: Dataset, settings: Segment) -> State:
    """Names stay as they were fitted; descriptions follow the data."""
    return state | {"now": _survey(state, data)}


def _survey(state: State, data: Dataset) -> State:
    data = data.share(DESCRIBED_USERS / data.users.height)
    values = features.measure(state["features"], data)
    points = features.scaled(values, state["scale"])
    labels = _labels(state, points, data.jobs)
    mapped = np.argsort(data.user_hashes, kind="stable")
    # Those who never ordered would be one far dot, and squeeze everyone else into a corner.
    if "recency" in state["features"]["activity"] and len(buyers := mapped[np.isin(mapped, data.orders["user"])]):
        mapped = buyers
    mapped = mapped[:MAPPED_USERS]
    return {
        "described": naming.describe(state["features"], data, values, labels, state["count"]),
        "spread": float(((points - state["means"][labels]) ** 2).sum(axis=1).mean()),
        "map": _flattened(points[mapped], state["ids"][labels[mapped]]),
    }


def _flattened(points: Array, segment_ids: Array) -> list[list[int]]:
    """Rows of x, y and segment: the two main directions, on a coarse grid that identifies nobody."""
    centred = np.pad(points - points.mean(axis=0), ((0, 2), (0, 1)))
    with one_thread():
        flat = centred[:-2] @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    low, high = np.quantile(flat, [0.002, 0.998], axis=0)
    grid = (np.clip((flat - low) / np.maximum(high - low, 1e-9), 0, 1) * 200).round().astype(int)
    return np.column_stack([grid, segment_ids]).tolist()  # type: ignore[no-any-return]


def score(state: State, data: Dataset, settings: Segment) -> Scored:
    points = features.scaled(features.measure(state["features"], data), state["scale"])
    rows = identity.with_history(data, state["ids"][_labels(state, points, data.jobs)], data.started_at)
    spend = features.activity(data, "spend") if "amount" in data.events else 0.0
    tally = rows.with_columns(spend=spend).group_by("segment_id", "was").agg(pl.len(), pl.col("spend").sum())
    return Scored({"user_segments": rows.drop("was")}, {"members": tally})


def summarise(state: State, tallies: Frames) -> Summary:
    members = tallies["members"]
    segments = []
    for number, name, described in zip(state["ids"].tolist(), state["names"], state["now"]["described"], strict=True):
        own = members.filter(segment_id=number)
        totals = {"size": own["len"].sum(), "revenue": round(float(own["spend"].sum()), 2)}
        if not totals["size"]:
            described = described | {"description": "No users now.", "traits": []}
        segments.append({"id": number} | described | {"name": name} | totals)
    segments.sort(key=lambda segment: segment["id"])
    moves = (
        members.filter(pl.col("was") != pl.col("segment_id"))
        .group_by("was", "segment_id")
        .agg(users=pl.col("len").sum())
    )
    moves = moves.sort("users", "was", "segment_id", descending=True).rename({"was": "from", "segment_id": "to"})
    users, moved = int(members["len"].sum()), int(moves["users"].sum())
    summary = Summary(
        {
            "users": users,
            "method": state["method"],
            "features": state["features"]["names"],
            "segments": segments,
            "moved": moved if members["was"].is_not_null().any() else None,
            "moves": moves.head(50).to_dicts(),
            "map": state["now"]["map"],
        },
        tables={"segments": pl.DataFrame(segments).select("id", "name", "description", "size")},
    )
    if summary.figures["moved"] is not None:
        summary.notes.append(f"{counted(moved, 'user')} ({percent(moved / users)}) moved since the last run.")
    if tree := state.get("tree"):
        top = hierarchy.branches(state["ids"].tolist(), state["cut_heights"])
        summary.figures |= tree | {"heights": tree["heights"].tolist(), "tree": top}
        coefficient = (
            f" Divisive coefficient: {tree['divisive_coefficient']:.3f}." if "divisive_coefficient" in tree else ""
        )
        summary.notes.append(f"The tree was built on {tree['built_on']}.{coefficient}")
    if _drifted(state, state["now"]):
        summary.warnings.append(
            "The users have drifted away from these segments. Fit new ones with: userlore segment --refit"
        )
    return summary
