"""A buyer's journal with orders in every state that one can rest in, and what is then done with it."""

from pathlib import Path
from typing import Any

from support.aws_market import P5, AwsMarket
from support.mock_aws import Refusal, running
from support.runner import Berth

PURCHASE = "PurchaseCapacityBlock"


def file_of(berth: Berth) -> Path:
    file = Path(berth.env["HOME"]) / ".local/state/berth/journal.db"
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def write(berth: Berth) -> None:
    def order(name: str, count: int, *more: object) -> None:
        need = ("--instance-type", P5, "--count", count, "--days", 2, "--max-cost", 90_000)
        berth("acquire", name, *need, *more, "--yes", "--once", status=None)

    with running(market := AwsMarket()):
        berth = berth.at(market.url)
        wishes = ("--prefer", "start", "--regions", "us-west-2", "--platform", "Red Hat Enterprise Linux")
        order("open", 3, *wishes, "--allow-split", "--start-by", "2099-01-01")
        order("cancelled", 4)
        berth("orders", "cancel", "cancelled", "--yes")
        market.free["us-west-2a"] = 5
        order("reserved", 2)
        berth(
            "keep",
            "serving",
            "--instance-type",
            P5,
            "--count",
            3,
            "--zones",
            "us-west-2a",
            "--max-hourly",
            500,
            "--yes",
            "--once",
        )
        market.offer("us-east-1a", 3, free=6)
        for _ in range(2):
            order("filled", 6)
        market.offer("us-east-1b", 4, free=7)
        market.payment_ticks = 10_000
        order("payment-pending", 7)
        market.offer("us-east-1c", 5, free=8)
        market.inject(Refusal("InternalError", status=500), PURCHASE, times=2)
        for name in ("unknown", "resolved"):
            order(name, 8)
        berth("orders", "resolve", "resolved", "--yes")
        market.stock.clear()
        market.payment_ticks = 0
        market.offer("us-east-1d", 6, free=20, largest=10)
        market.inject(None, PURCHASE, times=1)
        market.inject(Refusal("InvalidCapacityBlockOfferingIdExpired"), PURCHASE)
        order("partial", 20, "--allow-split")
        market.reserve(P5, "us-east-1a", 4, 3)
        berth("idle")


def use(berth: Berth) -> dict[str, Any]:
    """Capacity is on sale, so an order that was misread as open would buy."""
    with running(market := AwsMarket()):
        berth = berth.at(market.url)
        answers = {f"order {order['name']}": order for order in berth.json("orders")}
        market.offer("us-east-1a", 3)
        for name in ("filled", "reserved", "unknown", "cancelled"):
            answers[f"status of {name}"] = berth("acquire", name, "--yes", "--once", status=None).returncode
        answers["purchases"] = len(market.sales)
        answers["resolve"] = berth.json("orders", "resolve", "unknown", "--yes")
        answers["cancel"] = berth.json("orders", "cancel", "open", "--yes")
        return answers
