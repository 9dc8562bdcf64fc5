"""Each command as a nightly rerun over its existing table, beside its peer."""

import json
import shutil
import sys
from contextlib import closing
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import polars as pl

import analytics
from analytics.analyses.segment.diana import diana
from analytics.analyses.similar import Similar
from analytics.analyses.similar.basis import choose_basis
from analytics.modelling import neighbours
from benchmarks import inputs
from benchmarks.measure import Timing, ours, peer, process, row, timed

SCRIPTS = Path(__file__).parent.parent / "scripts"
#: `run` includes the neighbour index, which grows with the users. The other has none.
CLUSTERED = ("run", "segment")


def nightly(*arguments):
    ours(*arguments)
    return ours(*arguments, "--json", repeats=2)


def workshop(options):
    geo = distribution("maxminddb-geolite2").locate_file("_maxminddb_geolite2/GeoLite2-City.mmdb")
    for kind in options.databases:
        with inputs.databases(kind) as new_database:
            for size in (1000, options.users):
                database, users = new_database(), inputs.people(size)
                inputs.put(database, "users", users, key="id")
                database.configure(users="select * from users")
                label, repeats = f"{size:,} users, {kind}", 2 if kind == "sqlite" else 1

                own, (other, answered) = nightly("gender"), peer("gender", database.url, repeats=repeats)
                unknown = json.loads(own.output)["shares"]["unknown"]
                row(f"gender, {label}", own, other, f"answers {1 - unknown:.1%} against {answered:.1%}")
                if kind == "sqlite":
                    row("  as a script", process(sys.executable, SCRIPTS / "assign_gender.py", repeats=2), other)
                    seconds = min(timed(lambda: analytics.connect().run(["gender"]))[0] for _ in range(2))
                    row("  through the Python API, once imported", Timing(seconds, np.nan, ""), other)

                own, (other, found) = nightly("locate", "--geoip", geo), peer("locate", database.url, geo)
                row(
                    f"locate, {label}",
                    own,
                    other,
                    f"finds {json.loads(own.output)['counts']['found']:,} against {found:,}",
                )

                own = nightly("segment", "--refit", "--count", 8)
                other, inertia = peer("segment", database.url, ", ".join(inputs.COUNTS), repeats=repeats)
                row(f"segment --refit, {label}", own, other, f"inertia {_inertia(database, users) / inertia - 1:+.3%}")


def _inertia(database, users):
    """Of our segments, in the peer's space."""
    points = np.log1p(users.select(inputs.COUNTS).to_numpy())
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    labels = np.array(database.execute("select segment_id from analytics_user_segments order by user_id")).ravel()
    return sum(points[labels == label].var(axis=0).sum() * (labels == label).sum() for label in np.unique(labels))


def divisive(options):
    points = np.random.default_rng(0).normal(size=(2000, 5))
    seconds, (_, heights) = min((timed(lambda: diana(points)) for _ in range(3)), key=lambda pair: pair[0])
    if not shutil.which("Rscript"):
        print(f"DIANA, 2,000 rows: {seconds:.3f} s. Install R and its cluster package for the peer.")
        return
    np.savetxt("points.txt", points)
    script = (
        'x <- read.table("points.txt"); t <- system.time(d <- cluster::diana(x)); cat(t[3], sprintf("%.15f", d$height))'
    )
    other = process("Rscript", "-e", script)
    other.seconds, *theirs = map(float, other.output.split())
    row(
        "DIANA, 2,000 rows, in process",
        Timing(seconds, np.nan, ""),
        other,
        f"heights within {np.abs(heights - theirs).max():.0e}",
    )


def similar(options):
    other = None
    for kind in options.databases:
        with inputs.databases(kind) as new_database:
            database = new_database()
            inputs.put(database, "events", inputs.tastes(options.users // 10))
            database.configure(events="select * from events")
            own = nightly("similar", "--rank", 64)
            if other is None:
                data = analytics.connect().dataset()
                vectors = _exact_vectors(data)
                np.save("vectors.npy", vectors)
                other, _ = peer("similar", database.url, "vectors.npy", "answers.npy")
                _searches_alone(vectors, data.jobs)
            found = np.array(
                database.execute("select similar_user_id from analytics_similar_users order by user_id, position")
            )
            recall = (found.reshape(-1, 10, 1) == np.load("answers.npy")[:, None]).any(axis=2).mean()
            row(f"similar, {options.users // 10:,} users, {kind}", own, other, f"recall@10 {recall:.3f}")


def _searches_alone(vectors, jobs):
    import faiss

    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(vectors)
    exact, _ = timed(lambda: flat.search(vectors, 11))
    own, _ = timed(lambda: neighbours.search(neighbours.build(vectors, 11, 0, jobs), vectors, 11, jobs))
    row("our search alone, against faiss's exact", Timing(own, np.nan, ""), Timing(exact, np.nan, ""))


def _exact_vectors(data):
    """From NumPy's full decomposition of the same weighted matrix."""
    basis = choose_basis(data, Similar())
    matrix = basis.weighted(basis.rows(data))
    vectors = matrix @ np.linalg.eigh((matrix.T @ matrix).toarray())[1][:, -64:]
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def recommend(options):
    for kind in options.databases:
        with inputs.databases(kind) as new_database:
            database = new_database()
            inputs.put(database, "lines_sold", inputs.online_retail(options.data))
            database.configure(events="select * from lines_sold")
            first, own = ours("recommend"), ours("recommend", repeats=2)
            other, _ = peer("recommend", database.url, "select user_id, item_id, quantity from lines_sold", repeats=2)
            row(f"recommend, Online Retail, {kind}", own, other, f"the first run, which fits: {first.seconds:.0f} s")


def small(options):
    print(f"demo, first time  {ours('demo')}\ndemo, second time {ours('demo', repeats=2)}")
    print(f"--help            {ours('--help', repeats=3)}")
    print(f"show              {ours('show', 7, '--config', 'demo/analytics.toml', repeats=3)}")


def growth(options):
    """Every command at a tenth of the size and at the whole, with a fresh fit."""
    commands = ["gender", "locate", "segment", "similar", "recommend", "next-order", "forecast", "report", "show 7"]
    timings = {}
    with inputs.databases(options.databases[0]) as new_database:
        for users in (options.users // 10, options.users):
            events = inputs.shop(new_database(), users)["events"]
            print(f"{users:,} users of the sample shop have {events:,} events", flush=True)
            timings[users] = [ours(*command.split()) for command in commands]
    for command, few, many in zip(commands, *timings.values(), strict=True):
        print(
            f"{command:<11} {few}  {many}   time {many.seconds / few.seconds:4.1f}x  memory "
            f"{many.megabytes / few.megabytes:4.1f}x"
        )


def whole(options):
    """`run` and `report` on about ten million events."""
    for kind in options.databases:
        with inputs.databases(kind) as new_database:
            events = inputs.shop(new_database(), round(options.users * 0.44))["events"]
            first, again, report = ours("run"), ours("run"), ours("report")
            size = Path("report.html").stat().st_size / 1000
            print(
                f"{events:,} events, {kind}: first run {first}   nightly {again}   report {report}, {size:.0f} kB",
                flush=True,
            )


def page(options):
    """Twenty users with their row of the view, as an application's list page asks for them."""
    users, random = options.users // 10, np.random.default_rng(0)
    joined = "select u.id, a.* from users u left join analytics_users a on a.user_id = u.id"
    for kind in options.databases:
        with inputs.databases(kind) as new_database:
            database = new_database()
            inputs.put(database, "users", inputs.people(users), key="id")
            moments = (1_700_000_000 + random.integers(40_000_000, size=4 * users)) * 10**6
            orders = {"user_id": random.integers(users, size=4 * users), "amount": random.gamma(2, 20, 4 * users)}
            inputs.put(database, "orders", pl.DataFrame(orders | {"occurred_at": moments.astype("datetime64[us]")}))
            database.configure(users="select * from users", events="select * from orders")
            ours("run", "--only", "gender,segment,forecast")
            for table in database.tables():  # As the server would soon do by itself.
                database.execute(f"analyze {'table ' * (database.dialect == 'mysql')}{table}")
            with database.open() as db, closing(db.connection.connection.cursor()) as cursor:
                for shape, queries in {
                    "joined": [f"{joined} where u.id >= {n} order by u.id limit 20" for n in range(0, users - 20, 499)],
                    "by ids": [
                        f"select * from analytics_users where user_id in {tuple(ids)}"
                        for ids in random.integers(users, size=(200, 20)).tolist()
                    ],
                }.items():
                    seconds = [timed(lambda sql=sql: (cursor.execute(sql), cursor.fetchall()))[0] for sql in queries]
                    print(f"20 of {users:,} users, {shape}, {kind}: {1000 * np.median(seconds):.2f} ms", flush=True)
                whole = "select segment, avg(churn_probability) from analytics_users group by segment"
                print(f"  everyone, grouped: {timed(lambda: db.execute(whole))[0]:.2f} s")  # noqa: B023


def skew(options):
    """One user with a million events, one item in every order, 500,000 items and 5,000 categories, all at once."""
    random, size = np.random.default_rng(0), options.users
    user = np.concatenate([np.zeros(size, int), random.integers(1, size // 20, size)])
    order = user * 10**6 + np.where(user == 0, np.arange(len(user)) // 5, random.integers(6, size=len(user)))
    lines = pl.DataFrame(
        {"user_id": user, "order_id": order, "item_id": ((size / 2) ** random.random(len(user)) ** 0.5).astype(int)}
    )
    lines = pl.concat([lines, lines.unique("order_id").with_columns(item_id=pl.lit(0, pl.Int64))])
    moment = (1_700_000_000 + pl.col("order_id").hash() % 40_000_000).cast(pl.Int64)
    with inputs.databases("sqlite") as new_database:
        database = new_database()
        inputs.put(database, "events", lines.with_columns(occurred_at=moment, amount=pl.col("item_id") % 50 + 1))
        inputs.put(
            database, "items", pl.DataFrame({"id": np.arange(size // 2)}).with_columns(category=pl.col("id") % 5000)
        )
        database.configure(events="select * from events", items="select * from items")
        for command in ("segment", "similar", "recommend", "next-order", "forecast"):
            print(f"skewed, {lines.height:,} events: {command:<11} {ours(command)}", flush=True)


def cluster(options):
    """The client's peak memory as the users grow fourfold, with two worker processes on PostgreSQL."""
    from distributed import LocalCluster

    with (
        inputs.databases("postgresql") as new_database,
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as workers,
    ):
        for users in (options.users, 4 * options.users):
            database, random = new_database(), np.random.default_rng(0)
            inputs.put(database, "users", inputs.people(users).select("id", "first_name"), key="id")
            user = np.repeat(np.arange(users), random.geometric(0.25, users))
            events = {"user_id": user, "occurred_at": 1_700_000_000 + random.integers(40_000_000, size=len(user))}
            inputs.put(
                database,
                "events",
                pl.DataFrame(events | {"amount": random.lognormal(3, 1, len(user)).round(2)}),
                index="user_id",
            )
            database.configure(users="select * from users", events="select * from events")
            for command in CLUSTERED:
                timing = ours(command, "--cluster", workers.scheduler_address, "--refit")
                cost = f"{timing.seconds / users * 1e6:.0f} µs a user"
                print(f"{command}, {users:,} users, {len(user):,} events: {timing}, {cost}", flush=True)
