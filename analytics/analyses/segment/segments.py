"""The segment analysis."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from analytics.analyses.model import Context, Erasure, Model, Scored, Scorer, Summary
from analytics.analyses.segment import (
    Description,
    OneSegment,
    Segment,
    SegmentFigures,
    hierarchy,
    identity,
    kmeans,
    naming,
)
from analytics.analyses.segment.grouping import Centres, Leaves
from analytics.dataset import Array, Dataset, Frames
from analytics.errors import NotPossible
from analytics.modelling.cores import one_thread
from analytics.modelling.features import Features, activity
from analytics.modelling.scaling import ColumnScale, fit_scale, scaled
from analytics.wording import counted, percent

FEWEST_USERS = 10
DESCRIBED_USERS, MAPPED_USERS = 30_000, 1200
#: Users lie this much further from their segments' centres than at the fit, before we warn.
DRIFTED = 1.3
EMPTY = Description(name="Empty", description="No users now.", traits=[])


@dataclass(frozen=True)
class Inspection:
    """The segments as a sample of today's users shows them."""

    portraits: list[naming.Portrait]
    descriptions: list[Description]
    spread: float
    map: list[list[int]]


@dataclass(frozen=True, eq=False)
class SegmentModel(Model[Segment, SegmentFigures]):
    method: str
    features: Features
    scale: list[ColumnScale]
    grouping: Centres | Leaves
    #: For each label. Names stay as they were fitted; descriptions follow the data.
    ids: Array
    means: Array
    names: list[str]
    #: The mean squared distance from a user to their segment's mean.
    spread: float

    @classmethod
    def check(cls, data: Dataset, settings: Segment) -> None:
        if not Features.choose(data, settings.features).names:
            raise NotPossible(
                "There is nothing to group users by. Add an [events] query, or numeric columns to [users]."
            )
        if settings.count is None and data.users.height < FEWEST_USERS:
            raise NotPossible(
                f"Too little data: {counted(data.users.height, 'user')}. Segments need {FEWEST_USERS}, or a --count."
            )
        needed = max(settings.count or 2, 2)
        if (distinct := kmeans.distinct_rows(_points(data, settings)[2], needed)) < needed:
            kinds = "the users are all alike" if distinct == 1 else f"only {distinct} users differ from each other"
            raise NotPossible(f"Too little data: {kinds}. Lower --count, or choose other --features.")

    @classmethod
    def fit(cls, data: Dataset, settings: Segment) -> Self:
        features, scale, points = _points(data, settings)
        kind = Centres if settings.method == "kmeans" else Leaves
        grouping = kind.fit(points, data, settings, gradual=bool(features.activity))
        labels = grouping.labels(points, data.jobs)
        sizes = np.maximum(np.bincount(labels, minlength=grouping.count), 1)
        means = np.array([np.bincount(labels, column, grouping.count) / sizes for column in points.T]).T
        ids = identity.stable_ids(labels, grouping.count, data)
        unnamed = cls(settings.method, features, scale, grouping, ids, means, names=[], spread=0)
        now = unnamed.inspect(data)
        return replace(unnamed, names=[each["name"] for each in now.descriptions], spread=now.spread)

    def scorer(self, data: Dataset, settings: Segment, context: Context) -> "SegmentScorer":
        return SegmentScorer(self, self.inspect(data), context.settings_changed)

    def is_compatible(self, data: Dataset, settings: Segment) -> bool:
        same_features = set(self.features.names) == set(Features.choose(data, settings.features).names)
        return same_features and not self.grouping.is_empty

    def still_fits(self, data: Dataset) -> bool:
        return not self.has_drifted(self.inspect(data))

    def has_drifted(self, now: Inspection) -> bool:
        return now.spread > DRIFTED * self.spread + 1e-9

    def outdated(self, data: Dataset) -> str | None:
        named = zip(self.names, self.inspect(data).portraits, strict=True)
        return next((f"the name “{name}” no longer fits" for name, now in named if naming.is_false(name, now)), None)

    def refitted(self, data: Dataset, settings: Segment) -> Self:
        """As many segments as before if the users allow, each with the id of the one that it is most like."""
        as_many = settings.updated({"count": self.grouping.count})
        try:
            self.check(data, as_many)
        except NotPossible:
            as_many = settings
        model = self.fit(data, as_many)
        labels = model.labels(data)
        ids = identity.matched_ids(labels, model.grouping.count, self.ids[self.labels(data)], at_least=0)
        return replace(model, ids=identity.with_new_ids(ids, labels, int(self.ids.max())))

    def labels(self, data: Dataset) -> Array:
        return self.grouping.labels(scaled(self.features.measure(data), self.scale), data.jobs)

    def inspect(self, data: Dataset) -> Inspection:
        return data.once(self, lambda: self._inspected(data))

    def _inspected(self, data: Dataset) -> Inspection:
        data = data.share(DESCRIBED_USERS / data.users.height)
        values = self.features.measure(data)
        points = scaled(values, self.scale)
        labels = self.grouping.labels(points, data.jobs)
        mapped = np.argsort(data.user_hashes, kind="stable")
        # Those who never ordered would be one far dot, and squeeze everyone else into a corner.
        if "recency" in self.features.activity and len(buyers := mapped[np.isin(mapped, data.orders["user"])]):
            mapped = buyers
        mapped = mapped[:MAPPED_USERS]
        portraits = naming.portraits(self.features, data, values, labels, self.grouping.count)
        return Inspection(
            portraits,
            naming.describe(portraits, data.order_noun),
            float(((points - self.means[labels]) ** 2).sum(axis=1).mean()),
            _flattened(points[mapped], self.ids[labels[mapped]]),
        )

    def without(self, user_ids: set[str]) -> Self:
        return replace(self, grouping=self.grouping.without(user_ids))

    @classmethod
    def erasure(cls, theirs: Frames, shared: Frames) -> Erasure[SegmentFigures]:
        """A segment that they had to themselves described them. Its figures go too, and the model with its centre."""
        if "user_segments" not in theirs or "segments" not in shared:
            return Erasure()
        leaving = theirs["user_segments"].group_by(id="segment_id").len()
        left = shared["segments"].join(leaving, on="id").with_columns(pl.col("size") - pl.col("len")).drop("len")
        emptied = set(left.filter(size=0)["id"])
        left = left.with_columns(
            name=pl.when(size=0).then(pl.lit(EMPTY["name"])).otherwise("name"),
            description=pl.when(size=0).then(pl.lit(EMPTY["description"])).otherwise("description"),
        )

        def amend(figures: SegmentFigures) -> SegmentFigures:
            segments: list[OneSegment] = [
                {"id": each["id"], **EMPTY, "size": 0, "revenue": 0} if each["id"] in emptied else each
                for each in figures["segments"]
            ]
            return {**figures, "segments": segments, "map": [dot for dot in figures["map"] if dot[2] not in emptied]}

        return Erasure({"segments": left}, amend if emptied else None, drop_model=bool(emptied))

    @classmethod
    def may_single_out(cls, figures: SegmentFigures, users: int) -> bool:
        # A few more, since they may have been erased one at a time.
        return any(0 < each["size"] < users + 5 for each in figures["segments"])

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return stored | {"grouping": stored | stored.get("tree", {})}


@dataclass(frozen=True)
class SegmentScorer(Scorer[SegmentFigures]):
    model: SegmentModel
    now: Inspection
    #: Segments of other settings are other segments, so nobody has moved between them.
    settings_changed: bool

    def score(self, data: Dataset) -> Scored:
        rows = identity.with_history(
            data, self.model.ids[self.model.labels(data)], data.started_at, moves=not self.settings_changed
        )
        spend = activity(data.facts, "spend") if "amount" in data.events else 0.0
        tally = rows.with_columns(spend=spend).group_by("segment_id", "was").agg(pl.len(), pl.col("spend").sum())
        return Scored({"user_segments": rows.drop("was")}, {"members": tally})

    def summarise(self, tallies: Frames) -> Summary[SegmentFigures]:
        model, members = self.model, tallies["members"]
        segments = sorted(self._segments(members), key=lambda segment: segment["id"])
        movers = members.filter(pl.col("was") != pl.col("segment_id"))
        moves = movers.group_by("was", "segment_id").agg(pl.col("len").sum())
        moves = moves.sort("len", "was", "segment_id", descending=True)
        users, moved = int(members["len"].sum()), int(moves["len"].sum())
        figures = SegmentFigures(
            users=users,
            method=model.method,
            features=model.features.names,
            segments=segments,
            moved=moved if members["was"].is_not_null().any() else None,
            moves=[{"from": was, "to": now, "users": count} for was, now, count in moves.head(50).iter_rows()],
            map=self.now.map,
        )
        summary = Summary(
            figures, tables={"segments": pl.DataFrame(segments).select("id", "name", "description", "size")}
        )
        if self.settings_changed:
            summary.notes.append("The settings differ from the last run's, so no moves are recorded.")
        elif figures["moved"] is not None:
            summary.notes.append(f"{counted(moved, 'user')} ({percent(moved / users)}) moved since the last run.")
        if isinstance(tree := model.grouping, Leaves):
            figures["built_on"], figures["heights"] = tree.built_on, tree.heights.tolist()
            figures["tree"] = hierarchy.branches(model.ids.tolist(), tree.cut_heights)
            summary.notes.append(f"The tree was built on {tree.built_on}.")
            if tree.divisive_coefficient is not None:
                figures["divisive_coefficient"] = tree.divisive_coefficient
                summary.notes[-1] += f" Divisive coefficient: {tree.divisive_coefficient:.3f}."
        if model.has_drifted(self.now):
            summary.warnings.append(
                "The users have drifted away from these segments. Fit new ones with: userlore segment --refit"
            )
        return summary

    def _segments(self, members: pl.DataFrame) -> list[OneSegment]:
        segments: list[OneSegment] = []
        for number, name, now in zip(self.model.ids.tolist(), self.model.names, self.now.descriptions, strict=True):
            own = members.filter(segment_id=number)
            size, revenue = int(own["len"].sum()), round(float(own["spend"].sum()), 2)
            segments.append({"id": number, **(now if size else EMPTY), "name": name, "size": size, "revenue": revenue})
        return segments


def _points(data: Dataset, settings: Segment) -> tuple[Features, list[ColumnScale], Array]:
    def measured() -> tuple[Features, list[ColumnScale], Array]:
        features = Features.choose(data, settings.features)
        values = features.measure(data)
        scale = fit_scale(features, values, tame=settings.scale == "auto")
        return features, scale, scaled(values, scale)

    return data.once(("segment points", repr(settings)), measured)


def _flattened(points: Array, segment_ids: Array) -> list[list[int]]:
    """Rows of x, y and segment: the two main directions, on a coarse grid that identifies nobody."""
    centred = np.pad(points - points.mean(axis=0), ((0, 2), (0, 1)))
    with one_thread():
        flat = centred[:-2] @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    low, high = np.quantile(flat, [0.002, 0.998], axis=0)
    grid = (np.clip((flat - low) / np.maximum(high - low, 1e-9), 0, 1) * 200).round().astype(int)
    return np.column_stack([grid, segment_ids]).tolist()  # type: ignore[no-any-return]
