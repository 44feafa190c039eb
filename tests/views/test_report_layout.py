"""How a report's parts fall on paper, and its tables of people on a phone."""

import shutil
import subprocess
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from chrest_sim.views.documents.blocks import Heading, Table
from chrest_sim.views.html.pages import render
from chrest_sim.views.report import Chapter, Plate

PEOPLE = [f"5f3a9c1e7b2d4a6f8c0e1b{number:02}" for number in range(70)]
PARAMETERS = [f"parameter{number}" for number in range(5)]
ESTIMATES = Table(
    ["participant", *PARAMETERS],
    [[who, *(f"0.{n}{who[-2:]} (0.20 to 0.75)" for n in range(5))] for who in PEOPLE],
)


def written(chapters, name="report.html"):
    page = render("report.html", title="Report", subtitle="", notice="", chapters=chapters)
    Path(name).write_text(page, "utf-8")
    return name


def printed(page):
    """Return the lines on each page of a PDF."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    page.pdf(path="report.pdf", format="A4")
    words = ["pdftotext", "-layout", "report.pdf", "-"]
    text = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    return [[line.strip() for line in each.strip().splitlines()] for each in text.split("\f")[:-1]]


def lines(count):
    return "\n".join(["words"] * count)


def test_all_is_printed_and_no_heading_ends_a_page(visit):
    """Chapters of many lengths bring each kind of heading to the foot of some page."""
    figure = Figure((7, 6))
    figure.text(0.5, 0.5, "picture")
    table, chapters = Table(["name", "value"], [["row", "1"]] * 4), []
    for number in range(24):
        blocks = [Heading("Heading of a table"), table, Heading("Heading of prose")]
        chapters.append(Chapter("Heading of blocks", [*blocks, lines(1 + number * 7 % 11)]))
        if number % 6 == 0:
            plates = [Plate("picture", figure)] * 2
            chapters.append(Chapter("Heading of figures", (), plates, "Heading's note on them"))
    pages = printed(visit(written(chapters), 390))
    assert [page for page in pages if not page or page[-1].startswith("Heading")] == []
    every = [line for page in pages for line in page]
    assert (every.count("Heading of prose"), every.count("picture")) == (24, 8)
    assert "Contents" not in every


def test_a_report_that_just_fills_a_page_has_no_blank_one_after_it(visit):
    """Bisection finds the tallest last paragraph that still fits the first page."""
    page = visit(written([Chapter("Heading", ["first", Table(["name"], [["last"]])])]))
    fits, spills = 700, 956
    while spills - fits > 8:
        height = (fits + spills) // 2
        page.get_by_text("first").evaluate(f"each => each.style.height = '{height}px'")
        pages = printed(page)
        assert pages[-1][-1:] == ["last"], height
        fits, spills = (height, spills) if len(pages) == 1 else (fits, height)
    assert 700 < fits < spills < 956


def test_a_table_of_people_loses_nothing_on_paper_and_slides_on_a_phone(visit):
    page = visit(written([Chapter("Each participant", [ESTIMATES], of_people=True)]), 390)
    pages = printed(page)
    text = " ".join(" ".join(line for each in pages for line in each).split())
    assert [cell for row in ESTIMATES.rows for cell in row if cell not in text] == []
    assert all(any(line.startswith("participant") for line in each) for each in pages)

    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    row = page.locator("tbody tr").first
    assert row.bounding_box()["height"] < 50
    row.locator("td").last.scroll_into_view_if_needed()
    name, last = (row.locator("td").nth(n).bounding_box() for n in (0, -1))
    assert 0 < name["x"] < name["x"] + name["width"] < last["x"] < 390 - last["width"]
