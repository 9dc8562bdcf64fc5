"""The answers themselves, on public data, by the protocols in docs/."""

import json
from datetime import datetime, timedelta
from ipaddress import ip_network

import numpy as np
import polars as pl
from gender_guesser.detector import Detector

import analytics
from analytics.analyses.recommend.item2vec import Training, train
from analytics.analyses.segment import diana, hierarchy
from analytics.modelling.purchase_log import log_of
from benchmarks import inputs
from benchmarks.measure import Timing, ours, row, timed
from tests.frames import dataset, reading, result

#: gensim's defaults, and the values that Caselles-Dupré, Lesaint and Royo-Letelier found best for this data.
DEFAULTS = Training(size=50, window=5, epochs=5, subsampling=1e-3, exponent=0.75, negatives=5, learning_rate=0.025)
PAPER = Training(size=50, window=3, epochs=140, subsampling=1e-3, exponent=1.0, negatives=5, learning_rate=0.025)


def workshop(options):
    athletes = pl.read_csv(options.data / "rio-given-names.csv")
    guessed = result("gender", reading(athletes.select("country", first_name="given_name")))["genders"]["gender"]
    answered = guessed != "unknown"
    detector = Detector(case_sensitive=False)
    plain = pl.Series([detector.get_gender(name.split()[0]).removeprefix("mostly_") for name in athletes["given_name"]])
    sure = plain.is_in(["female", "male"])
    print(
        f"gender-guesser: answers {sure.mean():.1%}, of which "
        f"{(plain != athletes['gender']).filter(sure).mean():.2%} wrong"
    )
    print(
        f"gender: answers {answered.mean():.1%}, of which "
        f"{(guessed != athletes['gender']).filter(answered).mean():.2%} wrong"
    )
    asian = answered & athletes["country"].is_in(["CN", "TW", "HK", "KR", "KP", "VN"])
    print(
        f"  in China, Korea and Vietnam, {(guessed != athletes['gender']).filter(asian).mean():.1%} of the "
        "answers are wrong"
    )

    for source in sorted((options.data / "maxmind").glob("*.json")):
        records = [pair for entry in json.loads(source.read_text()) for pair in entry.items()]
        ips = [str(ip_network(network, strict=False)[0]) for network, _ in records]
        found = result("locate", reading({"ip": ips}), geoip=str(source.with_suffix(".mmdb")))["locations"]
        agree = sum(map(_agrees, (record for _, record in records), found.iter_rows(named=True)))
        print(f"locate: {agree} of {len(records)} records of {source.stem} agree")

    for name, _, coefficient in pl.read_csv(options.data / "diana" / "dc.csv").iter_rows():
        points, labels, heights = (
            pl.read_csv(options.data / "diana" / f"{name}.{part}.csv", infer_schema_length=None).to_numpy()
            for part in ("input", "labels", "heights")
        )
        tree = hierarchy.grow(points.astype(float), "diana", None)
        equal = all(len(set(zip(tree.labels(k), labels[:, k - 2], strict=True))) == k for k in range(2, 9))
        off = max(
            np.abs(np.sort(tree.heights) - np.sort(heights.ravel())).max(),
            abs(diana.divisive_coefficient(tree.order, tree.heights, tree.weights) - coefficient),
        )
        print(
            f"DIANA on {name}: partitions {'equal' if equal else 'DIFFER from'} R's; heights and coefficient "
            f"within {off:.0e}"
        )

    with inputs.databases("sqlite") as new_database:
        database = new_database()
        inputs.put(database, "lines_sold", inputs.online_retail(options.data))
        database.configure(events="select * from lines_sold")
        _, second = (
            analytics.connect(as_of=day).run(["segment"]).results["segment"].summary
            for day in ("2011-12-08", "2011-12-09")
        )
        largest = max(segment["size"] for segment in second["segments"])
        print(
            f"segments a day apart: {second['moved'] / second['users']:.1%} move; the largest holds "
            f"{largest / second['users']:.0%}"
        )


def _agrees(record, found):
    def name(part):
        return part.get("names", {}).get("en")

    if "country" not in record:
        return found["status"] != "found"
    city, region = name(record.get("city", {})), name(record.get("subdivisions", [{}])[0])
    location = record.get("location", {})
    pin = [float(location[key]) if (city or region) and key in location else None for key in ("latitude", "longitude")]
    expected = [record["country"]["iso_code"], name(record["country"]), region, city, *pin, location.get("time_zone")]
    return expected == [
        found[key] for key in ("country_code", "country", "region", "city", "latitude", "longitude", "time_zone")
    ]


def _sequences(options):
    """The last item of each sequence of three or more is held out."""
    lines = pl.read_csv(options.data / "ecommerce-sequences.csv.gz", schema_overrides={"item_id": pl.String})
    lines = lines.rename({"session_id": "user_id"}).sort("user_id", "position")
    last = (pl.len().over("user_id") >= 3) & (pl.col("position") == pl.col("position").max().over("user_id"))
    return lines.filter(~last), lines.filter(last).drop("position")


def recommend(options):
    past, held = _sequences(options)
    for model in ("auto", "item2vec"):
        offers = result("recommend", reading(events=past, jobs=2), model=model)["recommendations"]
        places = held.join(offers, on=["user_id", "item_id"])["position"].to_numpy()
        print(
            f"next item, {model}: HR@10 {len(places) / held.height:.3f}, NDCG@10 "
            f"{(1 / np.log2(places + 1)).sum() / held.height:.3f}",
            flush=True,
        )

    lines, cut = inputs.online_retail(options.data), datetime(2011, 11, 10)
    past = lines.filter(pl.col("occurred_at") < cut)
    ahead = lines.filter(pl.col("occurred_at").is_between(cut, cut + timedelta(30), "left")).join(
        past, on="user_id", how="semi"
    )
    for label, repeats in (("any item", None), ("new items only", False)):
        offers = result("recommend", reading(events=past, as_of=cut, jobs=2), repeats=repeats)["recommendations"]
        hits, buyers = offers.join(ahead, on=["user_id", "item_id"], how="semi").height, ahead["user_id"].n_unique()
        print(f"next 30 days, {label}: precision@10 {hits / buyers / 10:.3f} over {buyers:,} customers", flush=True)


def item2vec(options):
    from gensim.models import Word2Vec

    past, held = _sequences(options)
    data = dataset(events=past)
    log, ids = log_of(data), data.items["id"].to_list()
    sentences = past.group_by("user_id", maintain_order=True).agg("item_id")["item_id"].to_list()
    previous = past.group_by("user_id").last().select("user_id", previous="item_id")
    pairs = held.join(previous, on="user_id", maintain_order="left").select("previous", "item_id").rows()
    train(log, Training(size=50, epochs=1), 0)  # Compiles, if this is the first use.

    for label, training in (("default", DEFAULTS), ("the paper's", PAPER)):
        own, (vectors, _) = timed(lambda training=training: train(log, training, 0))
        same = {
            "vector_size": training.size,
            "window": training.window,
            "epochs": training.epochs,
            "ns_exponent": training.exponent,
        }
        other, model = timed(
            lambda same=same: Word2Vec(sentences, sg=1, sample=1e-3, negative=5, min_count=1, workers=2, **same)
        )
        quality = (
            f"the paper's test: {_papers_test(vectors, ids, pairs):.3f} against "
            f"{_papers_test(model.wv[ids], ids, pairs):.3f}"
        )
        row(f"Item2Vec training, {label} values", Timing(own, np.nan, ""), Timing(other, np.nan, ""), quality)

    with inputs.databases("sqlite") as new_database:
        database = new_database()
        inputs.put(database, "events", past)
        database.configure(events="select * from events")
        whole = ours("recommend", "--model", "item2vec", "--refit", repeats=2)
        row("recommend --model item2vec, with tuning", whole, Timing(other, np.nan, ""))


def _papers_test(vectors, ids, pairs):
    """HR@10 on 1,000 sequences: is the last item a Euclidean neighbour of the one before, or the same?"""
    place, hits = {item: number for number, item in enumerate(ids)}, 0
    for previous, wanted in (
        pairs[number] for number in np.random.default_rng(0).choice(len(pairs), 1000, replace=False)
    ):
        nearest = np.argsort(((vectors - vectors[place[previous]]) ** 2).sum(axis=1))[:11]
        hits += place.get(wanted, -1) in nearest
    return hits / 1000


def behavioral(options):
    from benchmarks.behavioral import main

    main(options.data)
