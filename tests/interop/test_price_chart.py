"""The picture that `capacity-blocks` draws in the terminal, and the page that it saves."""

import json
import re
import shlex
from dataclasses import dataclass, field
from datetime import date
from html.parser import HTMLParser

import pytest
from support import hours
from support.aws_market import P5
from support.mock_aws import Refusal, day

SEARCH = "DescribeCapacityBlockOfferings"
NONE = "\N{EN DASH}"
WEEK = ["capacity-blocks", "--instance-type", P5, "--count", 16, "--days", 7]
ON_THE_HOUR = ["capacity-blocks", "--instance-type", "h100.8x", "--count", 2, "--duration-hours", 4]


def starts(first, last):
    """For a week that starts on one of these days from today."""
    return ["--start-after", f"{day(first):%F}", "--end-by", f"{day(last + 8):%F}"]


def dated(offset):
    return f"{day(offset).day} {day(offset):%b %Y}"


def chart_in(text):
    chart = text[text.index("Price per GPU-hour") :]
    assert max(map(len, chart.splitlines())) <= 80 and "\x1b" not in chart
    return chart


def days_of(chart, region):
    return "".join(re.findall(rf"^{region} +(\S+)", chart, re.MULTILINE))


def marks_under(chart, region):
    """By the number of the day."""
    [(label, below)] = re.findall(rf"^({region} +).*\n(.*)", chart, re.MULTILINE)
    return {i - len(label): mark for i, mark in enumerate(below) if mark != " " and below.startswith(" ")}


@dataclass
class Page(HTMLParser):
    text: str = ""
    tags: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    rows: list[list[str]] = field(default_factory=list)
    in_cell: bool = False

    @classmethod
    def of(cls, file):
        page = cls()
        HTMLParser.__init__(page)
        page.feed(file.read_text().partition("<body>")[2])
        return page

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data

    def days_of(self, region):
        return [cell for row in self.rows if row[0] == region for cell in row[1:]]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "blocks.html"


def test_each_day_shows_its_lowest_price(buyer, market, file):
    market.offer("us-east-1a", 2, hourly=48)
    market.offer("us-east-1a", 4, hourly=48)
    market.offer("us-east-1b", 4, hourly=40)
    market.offer("us-west-2a", 5, hourly=32)
    question = [*WEEK, *starts(2, 6), "--chart"]
    printed = buyer(*question, "--html", file).stdout
    chart = chart_in(printed)
    assert printed.index("OFFERING") < printed.index(chart)
    assert "16 x p5.48xlarge (128 x H100): ▁ is $4.00, ▇ is $6.00" in chart
    assert re.findall(r"^(us-\S+) (\S+) +(\S+)$", chart, re.MULTILINE) == [
        ("us-west-2", "...▁.", "$4.00"),
        ("us-east-1", "▇.▄..", "$5.00"),
    ]
    assert marks_under(chart, "us-west-2") == {3: "^"}
    assert f"|{day(2).day} {day(2):%b}" in chart
    assert f"Each region was searched for every start from {dated(2)} to {dated(6)}." in chart
    assert days_of(chart_in(buyer.with_env(LC_ALL="C")(*question).stdout), "us-east-1") == "7.4.."

    page = Page.of(file)
    assert page.days_of("us-east-1") == ["6.00", NONE, "5.00", NONE, NONE]
    assert [row[:2] for row in page.rows if row[0].startswith("$")] == [
        ["$86,016.00", "$4.00"],
        ["$107,520.00", "$5.00"],
        ["$129,024.00", "$6.00"],
        ["$129,024.00", "$6.00"],
    ]
    for words in (
        "$86,016.00 is the best offer found, at $4.00 a GPU-hour",
        f"in us-west-2a, {day(5):%a %F} 11:30 to {day(12):%a %F} 11:30 UTC",
        "It cannot be cancelled or refunded",
        "every day in us-west-2, us-east-1",
    ):
        assert words in page.text


def test_nothing_on_sale_not_searched_and_could_not_ask_differ(buyer, market, file):
    market.regions += ["eu-north-1", "eu-west-2", "sa-east-1"]
    for offset in range(1, 56):
        for zone in "abc":
            market.offer("us-east-1" + zone, offset, hourly=40 + offset * 7 % 11)
    for region in ("eu-north-1", "eu-west-2"):
        market.inject(Refusal("UnauthorizedOperation", "Not here.", 403), region=region)
    market.inject(
        Refusal("InvalidAction", "The action is not valid for this web service."), SEARCH, "sa-east-1"
    )
    chart = chart_in(buyer(*WEEK, *starts(1, 55), "--chart", "--html", file, "--strict", status=3).stdout)
    assert days_of(chart, "us-west-2") == "." * 55
    assert days_of(chart, "2 regions") == "x" * 55
    sampled = days_of(chart, "us-east-1")
    assert len(sampled) == 55 and "?" in sampled and "." not in sampled
    assert "Could not ask (denied): eu-north-1, eu-west-2" in chart and "sa-east-1" not in chart
    assert "Not everything was searched" in chart
    doubts = [i for i, mark in marks_under(chart, "us-east-1").items() if mark == "~"]
    assert doubts and all(sampled[i] != "?" for i in doubts)

    page = Page.of(file)
    assert [cell == "?" for cell in page.days_of("us-east-1")] == [sign == "?" for sign in sampled]
    assert page.days_of("2 regions") == ["\N{MULTIPLICATION SIGN}"] * 55
    assert re.search(r"Could not ask eu-north-1, eu-west-2: denied: .*Not here", page.text)
    assert "No such blocks are sold in sa-east-1." in page.text
    assert "a cheaper block may be on sale" in page.text


def test_a_region_that_fails_midway_keeps_what_it_showed(buyer, market):
    for offset in range(1, 21):
        market.offer("us-east-1a", offset)
    market.inject(None, SEARCH, "us-east-1", times=1)
    market.inject(Refusal("UnauthorizedOperation", status=403), SEARCH, "us-east-1")
    chart = chart_in(buyer(*WEEK, *starts(1, 20), "--chart").stdout)
    assert days_of(chart, "us-east-1") == "▁" * 6 + "x" * 14


def test_each_type_has_its_own_scale_and_its_place_among_the_offers(buyer, market, file):
    for offset, hourly in enumerate((16, 17, 18, 24), 2):
        market.offer("us-east-1a", offset, hourly=hourly)
    market.offer("us-east-1a", 2, hourly=72, instance_type="p5en.48xlarge")
    market.offer("us-east-1a", 3, hourly=64, instance_type="p5en.48xlarge")
    question = ["--gpus", 16, "--accelerator", "h100,h200", "--days", 7, *starts(2, 5), "-r", "us-east-1"]
    done = buyer("capacity-blocks", *question, "--chart", "--html", file)
    chart = chart_in(done.stdout)
    assert re.findall(r"^2 x (\S+) .*: ▁ is (\S+), ▇ is (\S+)\n.*\nus-east-1 (\S+)", chart, re.MULTILINE) == [
        (P5, "$2.00", "$3.00", "▁▁▂▇"),
        ("p5en.48xlarge", "$8.00", "$9.00", "▇▁.."),
    ]
    page = Page.of(file)
    assert [row[1] for row in page.rows if row[0].startswith("$")] == ["$2.00", "$2.13", "$8.00", "$9.00"]
    assert "Left out: 2 other offers" in page.text and "16 H100 or H200 GPUs for 7 days" in page.text
    assert all("name it with --instance-type: p5.4xlarge" in text for text in (done.stderr, page.text))


def test_a_limit_on_the_price_is_part_of_the_question(buyer, market, file):
    market.offer("us-east-1a", 2, hourly=48)
    market.offer("us-east-1a", 3, hourly=32)
    limits = ["--max-price-per-gpu-hour", 5, "--zones", "us-east-1a"]
    chart = chart_in(buyer(*WEEK, *starts(2, 3), *limits, "--chart", "--html", file).stdout)
    assert days_of(chart, "us-east-1") == ".▁" and ". nothing on sale at that price" in chart
    assert "Zoneus-east-1a\nHighest price$5.00 a GPU-hour" in Page.of(file).text


@pytest.mark.parametrize("form", ["json", "yaml", "csv"])
def test_data_stays_alone_on_stdout(buyer, market, form):
    market.offer("us-east-1a", 2)
    question = [*WEEK, *starts(2, 3), "-o", form]
    plain, drawn = buyer(*question), buyer(*question, "--chart")
    assert re.sub(r"cb-\w+", "", drawn.stdout) == re.sub(r"cb-\w+", "", plain.stdout)
    assert days_of(drawn.stderr, "us-east-1") == "▁."


def test_the_sellers_text_stays_text(buyer, market, file):
    text = '"><script>alert(1)</script>&amp;\u202e'
    market.offer("us-east-1a", 2, fields={"AvailabilityZone": "us-east-1a" + text, "CurrencyCode": "<i>"})
    market.inject(Refusal("UnauthorizedOperation", "<img src=x>", 403), region="us-west-2")
    chart = chart_in(buyer(*WEEK, *starts(2, 3), "--chart", "--html", file).stdout)
    assert days_of(chart, "us-east-1") == "+." and "\u202e" not in chart and "$" not in chart
    page = Page.of(file)
    assert text[:-1] + "\\u202e" in page.text and "<img src=x>" in page.text
    assert not page.tags & {"script", "img", "i", "a", "link"}
    assert page.attributes <= {"class", "title", "scope", "colspan", "rowspan"}
    assert not re.search(r"https?:|url\(|@import", file.read_text())


@pytest.mark.parametrize("option", ["--instance-type", "--accelerator"])
def test_the_askers_text_stays_text(buyer, file, option):
    known = P5 if option == "--instance-type" else "h100"
    buyer("capacity-blocks", option, known + ",<i>x</i>", "--gpus", 100_000, "--days", 7, "--html", file)
    assert "<i>x</i>" in Page.of(file).text.lower()
    assert "<i>" not in file.read_text().lower()


def test_a_question_with_no_end_says_how_far_was_searched(buyer, file):
    chart = chart_in(buyer(*WEEK, "--start-after", f"{day(2):%F}", "--chart", "--html", file).stdout)
    span = f"from {dated(2)} to {dated(1 + len(days_of(chart, 'us-east-1')))}."
    assert f"searched for every start {span}" in chart
    assert Page.of(file).text.count(span) == 2


def order_in(file):
    return shlex.split(re.search(r"berth (acquire .*)", Page.of(file).text)[1])


def test_the_pages_command_buys_the_best_offer_once(buyer, market, file):
    market.offer("us-east-1a", 3, hourly=48)
    market.offer("us-west-2a", 4, hourly=32.0001)
    buyer(*WEEK, *starts(2, 6), "--html", file)
    market.offer("us-west-2b", 4, hourly=16)
    market.offer("us-west-2a", 5, hourly=16)
    assert "yet to confirm" in buyer(*order_in(file), "--yes", status=4).stderr
    buyer(*order_in(file), "--yes")
    [sale] = market.sales
    assert (sale.record["AvailabilityZone"], sale.record["StartDate"].date()) == ("us-west-2a", day(4).date())
    assert (sale.count, sale.hours, f"{sale.cost:.4f}") == (16, 168, "86016.2688")


def test_a_sample_that_hides_nothing_cheaper_says_so(buyer, market, file):
    market.returns = "cheapest"
    for offset in range(1, 56):
        for zone in "abc":
            market.offer("us-east-1" + zone, offset, hourly=40 + offset * 7 % 11)
    chart = chart_in(buyer(*WEEK, *starts(1, 55), "--chart", "--html", file).stdout)
    assert "?" in days_of(chart, "us-east-1")
    assert f"No cheaper block starts from {dated(1)} to {dated(55)}." in Page.of(file).text


def test_an_accelerator_that_is_not_sold_is_still_spelt_properly(buyer, market, file):
    market.types_by_region = {region: [P5] for region in market.regions}
    buyer("capacity-blocks", "--gpus", 8, "--accelerator", "h100,h200", "--days", 7, "--html", file)
    assert "8 H100 or H200 GPUs" in Page.of(file).text


def test_a_page_says_when_nothing_was_found_and_is_not_saved_when_nobody_answered(buyer, market, file):
    assert json.loads(buyer(*WEEK, *starts(2, 3), "--html", file, "-o", "json").stdout) == []
    page = Page.of(file)
    assert "No block was found." in page.text and "approve" not in page.text
    file.unlink()
    market.inject(Refusal("UnauthorizedOperation", status=403), SEARCH)
    assert not buyer(*WEEK, "--chart", "--html", file, status=1).stdout
    assert not file.exists()


def test_more_than_a_block_holds_is_not_shown_as_sold_out(buyer, file):
    buyer("capacity-blocks", "--gpus", 1024, "--accelerator", "h100", "--days", 7, "--html", file)
    text = Page.of(file).text
    assert "No block could be searched for." in text and "more than one block holds" in text


@pytest.mark.parametrize("path", ["missing/blocks.html", ".", "-", ""])
def test_a_page_that_could_not_be_saved_is_refused_before_searching(buyer, market, tmp_path, path):
    assert "--html" in buyer(*WEEK, f"--html={path}", status=1, cwd=tmp_path).stderr
    assert not market.calls


def test_a_berth_server_has_its_own_days_and_terms(serve, file):
    lab = serve(hours.fleet(free_cancellation="1d", give_back_refund=0.5)).account("lab")
    hours.book(lab, gpus=8, start=hours.at(23, day=5), hours=24)  # all of the 6th, in Berlin
    question = ["--start-after", "2027-01-05", "--end-by", "2027-01-08", "--chart", "--html", file]
    chart = chart_in(lab.berth(*ON_THE_HOUR, *question).stdout)
    assert "Europe/Berlin" in chart and "|5 Jan" in chart
    assert days_of(chart, "us-east-1") == "▁.▁"
    page = Page.of(file)
    assert "as of Mon 2027-01-04 10:00 +01:00" in page.text
    assert "Tue 2027-01-05 00:00 to 04:00 +01:00" in page.text
    assert "full refund until 1d before" in page.text and "refunded at 50%" in page.text
    assert "cannot be cancelled" not in page.text and "acquire" not in page.text


def test_half_a_year_of_a_free_fleet_wraps_and_crosses_a_clock_change(serve, file):
    lab = serve(hours.FLEET.replace("h100.8x: 8}", "h100.8x: 0}").replace("step: 1h", "step: 1d")).account(
        "lab"
    )
    chart = chart_in(lab.berth(*ON_THE_HOUR[:-2], "--days", 1, "--chart", "--html", file).stdout)
    days = (date(2027, 7, 5) - date(2027, 1, 4)).days + 1
    assert len(days_of(chart, "us-east-1")) == days and "|29 Mar" in chart
    assert "▁ is free" in chart and "$" not in chart
    page = Page.of(file)
    assert len(page.days_of("us-east-1")) == days and "free" in page.days_of("us-east-1")
    assert "paid" not in page.text and "refund" not in page.text
    lab.berth(*ON_THE_HOUR[:-2], "--days", 1, "--start-after", "2027-01-06", "--html", file)
    assert lab.berth.json(*order_in(file), "--yes")["state"] == "filled"
