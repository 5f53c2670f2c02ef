"""Reads a server's bill and usage, and holds FOCUS reports to the rules of the specification, version 1.1."""

import csv
import io
from decimal import Decimal
from typing import Any

from support.json_api import call
from support.server import Account, Server

NEVER_NULL = """BilledCost BillingAccountId BillingCurrency BillingPeriodEnd BillingPeriodStart ChargeCategory
    ChargeFrequency ChargePeriodEnd ChargePeriodStart ContractedCost EffectiveCost InvoiceIssuerName ListCost
    ProviderName PublisherName ServiceCategory ServiceName"""
OF_A_RESOURCE = "RegionId RegionName ResourceId ResourceType SkuMeter"
WHEN_PRICED = "ContractedUnitPrice ListUnitPrice PricingCategory PricingQuantity PricingUnit SkuId SkuPriceId"


def bill(account: Account, query: str = "") -> dict[str, Decimal]:
    total = call(account, "GET", f"/v1/bill?{query}")["total"]
    return {column: Decimal(amount) for column, amount in total.items() if isinstance(amount, str)}


def usage(server: Server, query: str = "month=2027-01") -> Any:
    return call(server.operator, "GET", f"/v1/admin/usage?{query}")["total"]


def set_fleet(server: Server, text: str) -> None:
    call(server.operator, "PUT", "/v1/admin/fleet", {"fleet": text})


def check_focus_row(row: dict[str, str]) -> None:
    category = row["ChargeCategory"]
    assert all(row[column] for column in NEVER_NULL.split())
    assert all(bool(row[column]) == (category != "Adjustment") for column in OF_A_RESOURCE.split())
    assert not row["ResourceName"] or row["ResourceName"] != row["ResourceId"]
    assert row["BillingPeriodStart"] <= row["ChargePeriodStart"] < row["ChargePeriodEnd"]
    assert row["ChargePeriodEnd"] <= row["BillingPeriodEnd"]
    assert bool(row["CapacityReservationStatus"]) == (
        bool(row["CapacityReservationId"]) and category == "Usage"
    )
    assert Decimal(row["ConsumedQuantity"]) > 0 if category == "Usage" else not row["ConsumedQuantity"]
    if category in ("Credit", "Adjustment"):
        assert row["EffectiveCost"] == row["BilledCost"]
        return
    assert all(row[column] for column in WHEN_PRICED.split())
    hours, price = Decimal(row["PricingQuantity"]), Decimal(row["ListUnitPrice"])
    # Amounts and prices are rounded to a millionth.
    assert price >= 0
    assert abs(hours * price - Decimal(row["ListCost"])) <= (abs(hours) + 2) / 1_000_000
    assert category == "Usage" or Decimal(row["EffectiveCost"]) == 0


def focus(account: Account, query: str = "") -> list[dict[str, str]]:
    rows = list(csv.DictReader(io.StringIO(call(account, "GET", f"/v1/bill/focus?{query}"))))
    prices: dict[str, tuple[str, str]] = {}
    for row in rows:
        check_focus_row(row)
        priced = (row["SkuId"], row["ListUnitPrice"])
        assert not row["SkuPriceId"] or prices.setdefault(row["SkuPriceId"], priced) == priced
    return rows


def column_sum(rows: list[dict[str, str]], column: str, **where: str) -> Decimal:
    return sum((Decimal(row[column]) for row in rows if where.items() <= row.items()), Decimal())
