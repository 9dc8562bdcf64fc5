"""A plain name for each segment, and a description in the data's own units."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analytics.analyses.segment import Description, TraitFigures
from analytics.dataset import Array, Dataset
from analytics.modelling.features import ACTIVITY, Features, activity, category_counts
from analytics.wording import capitalised, counted, listed, number, percent

#: A median stands out if this far from the middle in rank, and at least this different in size.
NOTABLE_RANK, NOTABLE_RATIO = 0.17, 1.15
#: A category stands out at this multiple of everyone's share, and this much above it.
NOTABLE_LIFT, NOTABLE_EXCESS = 1.4, 0.05
MOSTLY = 0.7
#: What the words of a habit's name say: that a feature is above the middle, or below.
HABIT_CLAIMS = {
    "big|higher": ("spend", 1),
    "light": ("spend", -1),
    "regulars": ("frequency", 1),
    "occasional": ("frequency", -1),
    "lapsed|quieter": ("recency", 1),
    "recent|active": ("recency", -1),
}


@dataclass(frozen=True)
class Trait:
    """One feature of a segment. `standing` runs from -0.5, if its median user is the lowest of all, to 0.5."""

    feature: str
    typical: float
    overall: float
    standing: float
    #: The share of the segment that has exactly the typical value.
    agreement: float = 0

    @property
    def level(self) -> int:
        differs = abs(self.typical - self.overall) > (NOTABLE_RATIO - 1) * min(abs(self.typical), abs(self.overall))
        return int(np.sign(self.standing)) if differs and abs(self.standing) >= NOTABLE_RANK else 0

    @property
    def label(self) -> str:
        return re.sub(r"(?<=[a-z])(?=[A-Z])|[_\s]+", " ", self.feature).strip().lower()


@dataclass(frozen=True)
class Portrait:
    size: int
    #: The share of the segment that never ordered.
    idle: float
    activity: dict[str, Trait]
    own: list[Trait]
    favourites: list[Trait]
    #: The categories that it buys less of than everyone does.
    shunned: list[str]

    @property
    def inactive(self) -> bool:
        return self.idle > 0.5


def describe(segments: list[Portrait], noun: str) -> list[Description]:
    names = _distinct([_names(portrait, noun) for portrait in segments])
    return [
        {"name": name, "description": _description(portrait, noun), "traits": _traits(portrait, noun)}
        for name, portrait in zip(names, segments, strict=True)
    ]


def is_false(name: str, now: Portrait) -> bool:
    """Whether a segment is no longer what its name says. Being less so than when it was named is not enough."""
    if not now.size:
        return False
    habit = re.split("[:,]", name.lower())[0]
    if re.fullmatch(r"no \w+ yet|few or no \w+", habit):
        return now.idle < (0.9 if habit.endswith("yet") else 0.3)
    if re.search(r"(buyers|users|spenders|regulars)$", habit) and not habit.startswith(("high ", "low ", "fans ")):
        claims = [claim for words, claim in HABIT_CLAIMS.items() if re.search(rf"\b({words})\b", habit)]
        standings = [now.activity[feature].standing * side for feature, side in claims if feature in now.activity]
        repeats = "one-time" in habit and "frequency" in now.activity and now.activity["frequency"].typical > 1
        if now.idle > MOSTLY or repeats or any(standing < 0 for standing in standings):
            return True
    parts = name.lower().split(", ")
    if any(f"{'low' if trait.standing > 0 else 'high'} {trait.label}" in parts for trait in now.own if trait.standing):
        return True
    liked = re.split(r": |^fans of ", name, maxsplit=1, flags=re.IGNORECASE)[1:]
    return any(
        re.search(rf"(^| and ){re.escape(each)}($| and |, | \()", text) for each in now.shunned for text in liked
    )


def _trait(feature: str, column: Array, members: Array) -> Trait | None:
    present = ~np.isnan(column)
    if not (present & members).any():
        return None
    everyone, typical = column[present], float(np.median(column[present & members]))
    rank = ((everyone < typical).mean() + (everyone <= typical).mean()) / 2
    overall = float(np.median(everyone))
    return Trait(feature, typical, overall, float(rank) - 0.5, float((column[present & members] == typical).mean()))


def portraits(features: Features, data: Dataset, values: Array, labels: Array, count: int) -> list[Portrait]:
    columns = dict(zip([*features.activity, *features.own], values.T, strict=False))
    uses_events = features.activity or features.mix
    active = activity(data, "frequency") > 0 if uses_events else np.ones(len(labels), bool)
    categories = features.categories
    bought = category_counts(data, categories) if categories else np.zeros((len(labels), 1))
    overall = bought.sum(0) / max(bought.sum(), 1)

    found = []
    for label in range(count):
        members = labels == label
        # Buyers are compared with buyers: beside those who never ordered, anyone would be a regular.
        habits = [_trait(name, np.where(active, columns[name], np.nan), members) for name in features.activity]
        own = filter(None, (_trait(name, columns[name], members) for name in features.own))
        shares = bought[members].sum(0) / max(bought[members].sum(), 1)
        favourites = [
            Trait(category, float(share), float(usual), float(share - usual))
            for category, share, usual in zip(categories, shares, overall, strict=False)
            if share >= max(usual * NOTABLE_LIFT, usual + NOTABLE_EXCESS)
        ]
        found.append(
            Portrait(
                int(members.sum()),
                float(1 - active[members].mean()) if members.any() else 0.0,
                {trait.feature: trait for trait in habits if trait},
                sorted(
                    own,
                    key=lambda trait: (
                        not trait.level,
                        -round(trait.standing, 2) if trait.level > 0 else 1 - abs(trait.standing),
                    ),
                ),
                sorted(favourites, key=lambda trait: -trait.standing),
                [name for name, share, usual in zip(categories, shares, overall, strict=False) if share < usual],
            )
        )
    return found


def _habit(activity: dict[str, Trait], noun: str) -> str:
    """Such as 'lapsed one-time buyers'."""
    recency, frequency, spend = (activity.get(name, Trait(name, 0, 0, 0)) for name in ACTIVITY)
    people = "buyers" if noun == "order" else "users"
    if spend.level > 0 and spend.standing > 0.37 and spend.typical >= 2 * spend.overall:
        kind = "big spenders"
    elif frequency.typical == 1 and frequency.agreement >= MOSTLY:
        kind = f"one-time {people}"
    elif frequency.level:
        kind = "regulars" if frequency.level > 0 else f"occasional {people}"
    else:
        kind = {1: "higher spenders", -1: "light spenders", 0: f"mid-range {people}"}[spend.level]
    if recency.level > 0:
        return f"{'lapsed' if recency.typical >= 2 * recency.overall else 'quieter'} {kind}"
    return f"{'recent' if frequency.level <= 0 else 'active'} {kind}" if recency.level else kind


def _names(portrait: Portrait, noun: str) -> list[str]:
    """Ever more specific names."""
    habit = _habit(portrait.activity, noun) if portrait.activity else ""
    if portrait.inactive:
        habit = f"no {noun}s yet" if portrait.idle == 1 else f"few or no {noun}s"
    notable = [trait for trait in portrait.own if trait.level]
    marks = [f"{'high' if trait.level > 0 else 'low'} {trait.label}" for trait in notable]
    if len(notable) == len(portrait.own) > 2 and len({trait.level for trait in notable}) == 1:
        marks = [f"{'high' if notable[0].level > 0 else 'low'} on everything"]
    if portrait.favourites and not portrait.inactive:
        liked = listed([trait.feature for trait in portrait.favourites[:2]])
        habit = f"{habit}: {liked}" if habit else f"fans of {liked}"
    opening = [habit] if habit else marks[:1] or ["middle of the road"]
    further = marks if habit else marks[1:]
    figures = [f"{trait.label} about {number(trait.typical)}" for trait in [*portrait.activity.values(), *portrait.own]]
    names = [", ".join(opening + further[:length]) for length in range(min(len(further), 2) + 1)]
    return [capitalised(name) for name in [*names, *(f"{names[0]}, {figure}" for figure in figures)]]


def _distinct(choices: list[list[str]]) -> list[str]:
    """Segments that would share a name all move on to their next."""
    depth = [0] * len(choices)
    while True:
        names = [options[level] for options, level in zip(choices, depth, strict=True)]
        clashing = [place for place, name in enumerate(names) if names.count(name) > 1]
        movable = [place for place in clashing if depth[place] + 1 < len(choices[place])]
        if not movable:
            break
        for place in movable:
            depth[place] += 1
    seen: Counter[str] = Counter()
    for place in clashing:
        seen[names[place]] += 1
        names[place] += f" ({seen[names[place]]})"
    return names


def _description(portrait: Portrait, noun: str) -> str:
    phrases: dict[str, Callable[[float], str]] = {
        "frequency": lambda value: counted(value, noun),
        "spend": lambda value: f"{number(value)} spent",
        "recency": lambda value: f"last {noun} {counted(round(value), 'day')} ago",
    }
    shown = {} if portrait.inactive else portrait.activity
    typical = [phrase(shown[name].typical) for name, phrase in phrases.items() if name in shown]
    typical += [
        f"{trait.label} {number(trait.typical)} (all users: {number(trait.overall)})"
        for place, trait in enumerate(portrait.own[:3])
        if trait.level or not (place or typical)
    ]
    everyone = "All" if portrait.idle == 1 else capitalised(percent(portrait.idle))
    sentences = [f"{everyone} of them have no {noun}s."] if portrait.inactive else []
    sentences += [f"Typically {', '.join(typical)}."] if typical else []
    if portrait.favourites and not portrait.inactive:
        shares = [
            f"{trait.feature} {percent(trait.typical)} (all users: {percent(trait.overall)})"
            for trait in portrait.favourites[:2]
        ]
        sentences.append(f"Of what they {'buy' if noun == 'order' else 'use'}: {', '.join(shares)}.")
    return " ".join(sentences) or "Nothing sets them apart."


def _traits(portrait: Portrait, noun: str) -> list[TraitFigures]:
    """The figures behind the description, for the report."""
    labels = {"recency": "days silent", "frequency": f"{noun}s", "spend": "spent"}
    rows = [] if portrait.inactive else [(labels[name], trait, False) for name, trait in portrait.activity.items()]
    rows += [(trait.label, trait, False) for trait in portrait.own[:4]]
    rows += [] if portrait.inactive else [(trait.feature, trait, True) for trait in portrait.favourites[:2]]
    return [
        {
            "label": label,
            "typical": round(trait.typical, 4),
            "overall": round(trait.overall, 4),
            "is_share": is_share,
        }
        for label, trait, is_share in rows
    ]
