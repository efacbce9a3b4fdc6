"""NEXMark's persons, auctions and bids, as integer arithmetic on each record's number in its stream."""

from dataclasses import dataclass
from typing import NamedTuple

# Of each round of 50 events, the first is a person, the next 3 are auctions, and the rest are bids.
ROUND = 50
PER_ROUND = {"person": 1, "auction": 3, "bid": 46}
FIRST_ID = 1000
MAX_DELAY_S = 4

FIRST_NAMES = ["Peter", "Paul", "Luke", "John", "Saul", "Vicky", "Kate", "Julie", "Sarah", "Deiter", "Walter"]
LAST_NAMES = ["Shultz", "Abrams", "Spencer", "White", "Bartels", "Walton", "Smith", "Jones", "Noris"]
CITIES = ["Phoenix", "Los Angeles", "San Francisco", "Boise", "Portland", "Bend", "Redmond", "Seattle"]
STATES = ["AZ", "CA", "ID", "OR", "WA", "WY"]

# A draw is n times one of these, modulo a prime. The product fits 64 bits while n is below MOST_EVENTS.
MULTIPLIERS = [2654435761, 2246822519, 3266489917, 668265263, 374761393]
PRIME = 4294967291
MOST_EVENTS = 2**63 // max(MULTIPLIERS)


def draw(which: int, n: int, choices: int) -> int:
    return n * MULTIPLIERS[which] % PRIME % choices


def drawn(which: int, choices: int) -> str:
    """`draw` as an expression."""
    return f"n * {MULTIPLIERS[which]} % {PRIME} % {choices}"


def one_of(which: int, texts: list[str]) -> str:
    branches = " ".join(f"WHEN {index} THEN '{text}'" for index, text in enumerate(texts[:-1]))
    return f"CASE {drawn(which, len(texts))} {branches} ELSE '{texts[-1]}' END"


class Person(NamedTuple):
    id: int
    name: str
    city: str
    state: str
    millis: int


class Auction(NamedTuple):
    id: int
    seller: int
    category: int
    millis: int


class Bid(NamedTuple):
    auction: int
    bidder: int
    price: int
    millis: int


@dataclass(frozen=True)
class Events:
    """`fields` and the three lists define the same events twice, so that each checks the other."""

    total: int  # A multiple of ROUND.
    per_ms: int  # Of event time.

    def count(self, stream: str) -> int:
        return self.total // ROUND * PER_ROUND[stream]

    def fields(self, stream: str) -> dict[str, str]:
        """Expressions over n that mean the same to Meander and to Flink SQL."""
        return {
            "person": {
                "id": f"n + {FIRST_ID}",
                "name": f"{one_of(0, FIRST_NAMES)} || ' ' || {one_of(1, LAST_NAMES)}",
                "city": one_of(2, CITIES),
                "state": one_of(3, STATES),
                "millis": f"n * 50 / {self.per_ms}",
            },
            "auction": {
                "id": f"n + {FIRST_ID}",
                "seller": f"CASE WHEN {drawn(0, 4)} > 0 THEN n / 300 * 100 + {FIRST_ID} "
                          f"ELSE n / 3 + {FIRST_ID + 10} - {drawn(1, 1010)} END",
                "category": f"10 + {drawn(2, 5)}",
                "millis": f"(n + n / 3 * 47 + 1) / {self.per_ms}",
            },
            "bid": {
                "auction": f"CASE WHEN {drawn(0, 2)} > 0 THEN (n / 46 * 3 + 2) / 100 * 100 + {FIRST_ID} "
                           f"ELSE n / 46 * 3 + {FIRST_ID + 12} - {drawn(1, 110)} END",
                "bidder": f"CASE WHEN {drawn(2, 4)} > 0 THEN n / 4600 * 100 + {FIRST_ID + 1} "
                          f"ELSE n / 46 + {FIRST_ID + 10} - {drawn(3, 1010)} END",
                "price": f"100 + {drawn(4, 10**8)}",
                "millis": f"(n + n / 46 * 4 + 4) / {self.per_ms}",
            },
        }[stream]

    def persons(self) -> list[Person]:
        def pick(which: int, n: int, texts: list[str]) -> str:
            return texts[draw(which, n, len(texts))]

        return [Person(FIRST_ID + n, f"{pick(0, n, FIRST_NAMES)} {pick(1, n, LAST_NAMES)}",
                       pick(2, n, CITIES), pick(3, n, STATES), n * ROUND // self.per_ms)
                for n in range(self.count("person"))]

    def auctions(self) -> list[Auction]:
        def auction(n: int) -> Auction:
            last_person, place = divmod(n, 3)
            seller = hot(last_person) if draw(0, n, 4) else recent(last_person, draw(1, n, 1010))
            return Auction(FIRST_ID + n, seller, 10 + draw(2, n, 5),
                           (last_person * ROUND + 1 + place) // self.per_ms)

        return list(map(auction, range(self.count("auction"))))

    def bids(self) -> list[Bid]:
        def bid(n: int) -> Bid:
            last_person, place = divmod(n, 46)
            last_auction = 3 * last_person + 2
            auction = hot(last_auction) if draw(0, n, 2) else recent(last_auction, draw(1, n, 110))
            bidder = hot(last_person) + 1 if draw(2, n, 4) else recent(last_person, draw(3, n, 1010))
            return Bid(auction, bidder, 100 + draw(4, n, 10**8),
                       (last_person * ROUND + 4 + place) // self.per_ms)

        return list(map(bid, range(self.count("bid"))))


def hot(last: int) -> int:
    return FIRST_ID + last // 100 * 100


def recent(last: int, back: int) -> int:
    """Counts back from ten past the newest, so some records name what is yet to come."""
    return FIRST_ID + last + 10 - back
