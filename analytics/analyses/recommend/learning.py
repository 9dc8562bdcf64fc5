"""Training the ranker on earlier splits, and checking it on users whom it has not seen."""

from collections.abc import Callable

import numpy as np

from analytics.analyses.recommend.ranker import MOST_ROWS, NEGATIVES_A_POSITIVE, Examples, Ranker
from analytics.analyses.recommend.recommenders import QUERIES_A_BLOCK, baselines
from analytics.analyses.recommend.sources import Shop, Sources
from analytics.analyses.recommend.vectors import Vectors
from analytics.modelling.comparison import Comparison
from analytics.modelling.cores import blocks, parallel_map
from analytics.modelling.purchase_log import Log
from analytics.modelling.ranking import Split, judge
from analytics.modelling.splits import FEWEST_RETURNING, HELD_BACK

#: Queries to learn from, and to be judged on.
TRAINING_CLICKS, TRAINING_BASKETS, JUDGED = 20_000, 6000, 10_000
CUTS = 3
#: Roughly, for deciding how many of those not taken to keep.
CANDIDATES_A_QUERY = 120


def training_splits(log: Log, repeats: bool, seed: int) -> list[Split]:
    """The latest first. Times teach what is in season; the ends of click histories teach what comes next."""
    wanted = TRAINING_BASKETS if log.baskets else TRAINING_CLICKS
    splits, timed = [], 0
    for cut in range(1, CUTS + 1) if log.dated else ():
        if timed < wanted * 2 / 3:
            split = Split.of(log, log.timeline.after_cut(cut * HELD_BACK), repeats, wanted // 2, seed)
            if len(split.queries) >= FEWEST_RETURNING:
                timed += len(split.queries)
                splits.append(split)
    if not timed or (not log.baskets and timed < wanted * 2 / 3):
        # Last steps are of any date, and too many of them would teach that the season does not matter.
        most = min(wanted - timed, 2 * timed) if timed else wanted
        # Sources that saw much less than the real ones will would teach the ranker to distrust them.
        spared = min(most, HELD_BACK * len(log.step_starts))
        depth = int(np.clip(round(spared / np.count_nonzero(np.diff(log.user_starts))), 1, 8))
        splits.append(Split.of(log, log.timeline.last(depth), repeats, most, seed))
    return [split for split in splits if len(split.queries) and len(split.past)]


def learn(
    log: Log, shop: Shop, embed: Callable[[Log], Vectors], seed: int, jobs: int
) -> tuple[Ranker | None, list[Comparison]]:
    """The ranker, if there is enough to learn from, and how such a ranker did beside the baselines."""
    splits = training_splits(log, shop.repeats, seed)
    if not splits:
        return None, []
    # Vectors are slow to fit and slow to change, so splits by time share those of the earliest.
    timed = [split for split in splits if split.cut is not None]
    vectors = parallel_map(lambda split: embed(split.past), [*timed[-1:], *splits[len(timed) :]], jobs)
    folds = [
        (split, Sources(split.past, shop, vectors[0 if split.cut is not None else -1], Ranker.needs(shop), seed, jobs))
        for split in splits
    ]
    negatives = min(NEGATIVES_A_POSITIVE * sum(len(split.answers) for split in splits), MOST_ROWS)
    kept = float(np.clip(negatives / (CANDIDATES_A_QUERY * sum(len(split.queries) for split in splits)), 0.02, 1))

    def collect(task: tuple[Split, Sources, slice]) -> Examples:
        split, sources, block = task
        return Examples.of(Ranker.candidates(sources, split.queries[block]), split, block.start, kept, seed)

    tasks = [(*fold, block) for fold in folds for block in blocks(len(fold[0].queries), QUERIES_A_BLOCK)]
    examples = Examples.joined(parallel_map(collect, tasks, jobs))

    # Each half of the users is judged by a ranker that learnt from the other half.
    draws = np.random.default_rng(seed).random(log.users)
    first_half = draws < 0.5
    teachers = [np.ones(log.users, bool), ~first_half, first_half]
    final, *halves = parallel_map(lambda who: Ranker.train(examples, who, kept, seed), teachers, jobs)
    rankers = [[half] if half and all(halves) else [] for half in halves]
    judged = folds[: len(timed)] or folds
    drawn = draws % 0.5 < 0.5 * JUDGED / sum(len(split.queries) for split, _ in judged)
    tried = [
        (held, {each.name: each.offers(sources, held.queries, jobs) for each in [*trained, *baselines(shop)]})
        for split, sources in judged
        for half, trained in zip((first_half, ~first_half), rankers, strict=True)
        if len((held := split.only((half & drawn)[split.users])).queries)
    ]
    if not tried:
        return final, []
    how = "Judged on the first orders after earlier cut-offs" if timed else "Judged on each user's last steps"
    model = Ranker.name if all(halves) else None
    return final, [judge(tried, model, task_name(log), how, shop.offered.sum())]


def task_name(log: Log) -> str:
    return "Items in the next order" if log.baskets else "The next item"
