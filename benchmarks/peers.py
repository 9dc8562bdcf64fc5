"""The scripts that a competent person would write instead: read_sql, the usual library call, to_sql."""

import json
import sys
import time

import geoip2.database
import geoip2.errors
import numpy as np
import pandas as pd
from gender_guesser.detector import Detector
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sqlalchemy import create_engine

from analytics.db import urls


def gender(engine):
    users = pd.read_sql("select id, first_name from users", engine)
    detector = Detector(case_sensitive=False)
    users["gender"] = [detector.get_gender(name) for name in users["first_name"]]
    users[["id", "gender"]].to_sql("peer_genders", engine, if_exists="replace", index=False)
    return float((~users["gender"].isin(["unknown", "andy"])).mean())


def locate(engine, path):
    users = pd.read_sql("select id, ip from users", engine)
    rows = []
    with geoip2.database.Reader(path) as reader:
        for user, ip in users.itertuples(index=False):
            try:
                found = reader.city(ip)
            except geoip2.errors.AddressNotFoundError:
                rows.append((user, *[None] * 7))
            else:
                names = found.country.name, found.subdivisions.most_specific.name, found.city.name
                at = found.location
                rows.append((user, found.country.iso_code, *names, at.latitude, at.longitude, at.time_zone))
    places = pd.DataFrame(rows, columns="user_id code country region city latitude longitude time_zone".split())  # noqa: SIM905
    places.to_sql("peer_locations", engine, if_exists="replace", index=False)
    return int(places["code"].notna().sum())


def segment(engine, columns):
    users = pd.read_sql(f"select id, {columns} from users", engine)
    model = KMeans(8, n_init=10, random_state=0).fit(StandardScaler().fit_transform(np.log1p(users.drop(columns="id"))))
    users[["id"]].assign(segment=model.labels_).to_sql("peer_segments", engine, if_exists="replace", index=False)
    return float(model.inertia_)


def similar(engine, vectors, answers):
    """The search alone, on vectors that are given to it."""
    np.save(
        answers, NearestNeighbors(n_neighbors=11, metric="cosine").fit(np.load(vectors)).kneighbors(np.load(vectors))[1]
    )


def recommend(engine, query):
    lines = pd.read_sql(query, engine).dropna(subset="user_id").query("quantity > 0")
    (user, users), (item, items) = pd.factorize(lines["user_id"]), pd.factorize(lines["item_id"])
    bought = csr_matrix((np.ones(len(lines), np.float32), (user, item)))
    model = AlternatingLeastSquares(factors=64, random_state=0)
    model.fit(bought, show_progress=False)
    best, scores = model.recommend(np.arange(len(users)), bought, N=10, filter_already_liked_items=False)
    offers = {"user_id": np.repeat(users, 10), "item_id": items[best.ravel()], "score": scores.ravel()}
    pd.DataFrame(offers).to_sql("peer_recommendations", engine, if_exists="replace", index=False)


if __name__ == "__main__":
    name, url, *arguments = sys.argv[1:]
    start = time.perf_counter()
    found = globals()[name](create_engine(urls.parse(url)), *arguments)
    print(json.dumps({"seconds": time.perf_counter() - start, "found": found}))
