"""Seven NEXMark queries, each as a job's components, as Flink SQL and as plain Python."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from nexmark_events import MAX_DELAY_S, Events
from workloads import Json

Row = tuple[int | float | str, ...]


@dataclass(frozen=True)
class Query:
    title: str
    flink_events: int  # The first size to try: about what Flink needs for a long enough run on two cores.
    reads: dict[str, list[str]]  # The fields of each stream.
    components: Json  # They read the streams by name, and the last gives the result.
    columns: list[str]
    sql: str  # `ts` is `millis` as a timestamp with a watermark.
    evaluate: Callable[[Events], list[Row]]

    def records(self, events: Events) -> int:
        return sum(map(events.count, self.reads))

    def fields(self, events: Events, stream: str) -> dict[str, str]:
        return {name: events.fields(stream)[name] for name in self.reads[stream]}

    def job(self, events: Events, sink: Json) -> Json:
        needs_time = any(each["type"] in ("aggregate", "join") for each in self.components.values())
        time = {"time": "millis", "max_delay": f"{MAX_DELAY_S}s"} if needs_time else {}
        sources = {stream: {"type": "generate", "count": events.count(stream),
                            "fields": self.fields(events, stream), **time} for stream in self.reads}
        return sources | self.components | {"out": {**sink, "input": list(self.components)[-1]}}


def converted_prices(events: Events) -> list[Row]:
    return [(bid.auction, bid.bidder, 0.908 * bid.price, bid.millis) for bid in events.bids()]


def selected_bids(events: Events) -> list[Row]:
    return [(bid.auction, bid.price) for bid in events.bids() if bid.auction % 123 == 0]


def local_items(events: Events) -> list[Row]:
    local = {person.id: person for person in events.persons() if person.state in ("OR", "ID", "CA")}
    return [(seller.name, seller.city, seller.state, auction.id) for auction in events.auctions()
            if auction.category == 10 and (seller := local.get(auction.seller))]


def hot_items(events: Events) -> list[Row]:
    windows: dict[int, Counter[int]] = defaultdict(Counter)
    for bid in events.bids():
        for back in range(5):
            windows[bid.millis // 2000 - back][bid.auction] += 1
    most = {window: max(counts.values()) for window, counts in windows.items()}
    return [(auction, bids) for window, counts in windows.items() for auction, bids in counts.items()
            if bids == most[window]]


def highest_bids(events: Events) -> list[Row]:
    bids = events.bids()
    highest: dict[int, int] = defaultdict(int)
    for bid in bids:
        end = bid.millis // 10_000 * 10_000 + 10_000
        highest[end] = max(highest[end], bid.price)
    return [(bid.auction, bid.price, bid.bidder, bid.millis) for end, price in highest.items()
            for bid in bids if bid.price == price and end - 10_000 <= bid.millis <= end]


def new_sellers(events: Events) -> list[Row]:
    sellers = {(auction.seller, auction.millis // 10_000) for auction in events.auctions()}
    return [(person.id, person.name, person.millis // 10_000 * 10_000) for person in events.persons()
            if (person.id, person.millis // 10_000) in sellers]


def user_sessions(events: Events) -> list[Row]:
    sessions: dict[int, list[list[int]]] = defaultdict(list)
    for bid in events.bids():
        own = sessions[bid.bidder]
        if not own or bid.millis - own[-1][-1] > 10_000:
            own.append([])
        own[-1].append(bid.millis)
    return [(bidder, len(times), times[0], times[-1] + 10_000)
            for bidder, own in sessions.items() for times in own]


def in_two_tasks(kind: str, source: str | list[str], **options: object) -> Json:
    return {"type": kind, "input": source, **options, "tasks": 2}


def tumble(stream: str) -> str:
    return f"TABLE(TUMBLE(TABLE {stream}, DESCRIPTOR(ts), INTERVAL '10' SECOND))"


BIDS_BY_AUCTION = """
    SELECT auction, count(*) AS num, window_start AS starttime, window_end AS endtime
    FROM TABLE(HOP(TABLE bid, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
    GROUP BY auction, window_start, window_end"""

QUERIES = {
    "q1": Query(
        "currency conversion", 500_000_000, {"bid": ["auction", "bidder", "price", "millis"]},
        {"euros": in_two_tasks("map", "bid", fields={"price": "0.908 * price"})},
        ["auction", "bidder", "price", "millis"],
        "SELECT auction, bidder, 0.908e0 * price AS price, millis FROM bid",
        converted_prices),
    "q2": Query(
        "selection", 1_400_000_000, {"bid": ["auction", "price"]},
        {"chosen": in_two_tasks("filter", "bid", where="auction % 123 = 0")},
        ["auction", "price"],
        "SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0",
        selected_bids),
    "q3": Query(
        "local item suggestion", 220_000_000,
        {"auction": ["id", "seller", "category", "millis"],
         "person": ["id", "name", "city", "state", "millis"]},
        {"items": in_two_tasks("filter", "auction", where="category = 10"),
         "locals": in_two_tasks("filter", "person", where="state IN ('OR', 'ID', 'CA')"),
         # A join must have a bound. This one is longer than the input, so nothing is ever dropped.
         "offers": in_two_tasks("join", ["items", "locals"], key={"items": "seller", "locals": "id"},
                                within="365d", fields=["name", "city", "state"]),
         "result": in_two_tasks("map", "offers", keep=["name", "city", "state", "id"])},
        ["name", "city", "state", "id"],
        """SELECT P.name, P.city, P.state, A.id FROM auction A JOIN person P ON A.seller = P.id
           WHERE A.category = 10 AND (P.state = 'OR' OR P.state = 'ID' OR P.state = 'CA')""",
        local_items),
    "q5": Query(
        "hot items", 20_000_000, {"bid": ["auction", "millis"]},
        {"counts": in_two_tasks("aggregate", "bid", key="auction", window={"size": "10s", "every": "2s"},
                                compute={"num": "count(*)"}),
         # The rows of one hopping window have the same event time, and those of the next are 2 s later.
         "most": {"type": "aggregate", "input": "counts", "window": {"size": "2s"},
                  "compute": {"num": "max(num)"}},
         "hottest": in_two_tasks("join", ["counts", "most"], key="num", within="0", fields=["num"]),
         "result": {"type": "map", "input": "hottest", "keep": ["auction", "num"]}},
        ["auction", "num"],
        f"""SELECT B.auction, B.num FROM ({BIDS_BY_AUCTION}) B
            JOIN (SELECT max(num) AS maxn, starttime, endtime FROM ({BIDS_BY_AUCTION})
                  GROUP BY starttime, endtime) M
            ON B.starttime = M.starttime AND B.endtime = M.endtime AND B.num >= M.maxn""",
        hot_items),
    "q7": Query(
        "highest bid", 8_000_000, {"bid": ["auction", "bidder", "price", "millis"]},
        {"highest": {"type": "aggregate", "input": "bid", "window": {"size": "10s"},
                     "compute": {"price": "max(price)", "closed": "parse_time(window_end)"}},
         "matched": in_two_tasks("join", ["bid", "highest"], key="price", within="10s", fields=["closed"]),
         "inside": {"type": "filter", "input": "matched",
                    "where": "millis BETWEEN closed - 10000 AND closed"},
         "result": {"type": "map", "input": "inside", "keep": ["auction", "price", "bidder", "millis"]}},
        ["auction", "price", "bidder", "millis"],
        f"""SELECT B.auction, B.price, B.bidder, B.millis FROM bid B
            JOIN (SELECT max(price) AS maxprice, window_end AS closed FROM {tumble('bid')}
                  GROUP BY window_start, window_end) M
            ON B.price = M.maxprice WHERE B.ts BETWEEN M.closed - INTERVAL '10' SECOND AND M.closed""",
        highest_bids),
    "q8": Query(
        "monitor new users", 125_000_000,
        {"person": ["id", "name", "millis"], "auction": ["seller", "millis"]},
        {"joined": in_two_tasks("aggregate", "person", key=["id", "name"], window={"size": "10s"},
                                compute={"times": "count(*)"}),
         "sellers": in_two_tasks("aggregate", "auction", key="seller", window={"size": "10s"},
                                 compute={"auctions": "count(*)"}),
         # The rows of one window have the same event time.
         "both": in_two_tasks("join", ["joined", "sellers"], key={"joined": "id", "sellers": "seller"},
                              within="0", fields=["auctions"]),
         "result": in_two_tasks("map", "both", keep=["id", "name", "window_start"])},
        ["id", "name", "window_start"],
        f"""SELECT P.id, P.name, P.window_start
            FROM (SELECT id, name, window_start, window_end FROM {tumble('person')}
                  GROUP BY id, name, window_start, window_end) P
            JOIN (SELECT seller, window_start, window_end FROM {tumble('auction')}
                  GROUP BY seller, window_start, window_end) A
            ON P.id = A.seller AND P.window_start = A.window_start AND P.window_end = A.window_end""",
        new_sellers),
    "q11": Query(
        "user sessions", 18_000_000, {"bid": ["bidder", "millis"]},
        {"sessions": in_two_tasks("aggregate", "bid", key="bidder", window={"gap": "10s"},
                                  compute={"bids": "count(*)"})},
        ["bidder", "bids", "window_start", "window_end"],
        """SELECT bidder, count(*) AS bids, window_start, window_end
           FROM TABLE(SESSION(TABLE bid PARTITION BY bidder, DESCRIPTOR(ts), INTERVAL '10' SECOND))
           GROUP BY bidder, window_start, window_end""",
        user_sessions),
}
