"""The report's map and panel, used in a browser as a reader would."""

import json
import re
from pathlib import Path

import drawn
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from reports import PHONE, overflow, table

import klump

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = '</script></title></svg><script>document.title="ran"</script><img src=x onerror=1><!--'


@pytest.fixture(scope="module")
def penguins():
    return klump.fit(EXAMPLES / "penguins.csv", 3, profile=["species", "sex"])


def heading(page):
    return page.locator(".panel h3").first


def name_on_map(page, name):
    """The pixel in the middle of a cluster's name."""
    label = page.locator(".labels span").filter(has_text=name[:12]).first
    label.scroll_into_view_if_needed()
    box = label.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def hover_a_dot(page):
    """Sweeps the map until a single row is under the pointer."""
    page.locator(".frame").scroll_into_view_if_needed()
    box = page.locator(".frame").bounding_box()
    for across, down in np.random.default_rng(0).random((400, 2)):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
        if page.locator(".ring").is_visible():
            return page.get_by_role("tooltip")
    pytest.fail("no dot answered the pointer")


def picture(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(".frame canvas").last.evaluate("canvas => canvas.toDataURL()")


def test_a_dot_tells_its_cluster_and_a_click_opens_it(browse, penguins):
    page = browse(penguins.report())
    tip = hover_a_dot(page)
    name = tip.locator(".title b").inner_text()
    assert name in penguins.names
    expect(tip).to_contain_text("species")
    page.mouse.down()
    page.mouse.up()
    expect(heading(page)).to_contain_text(name)
    size = penguins.sizes[penguins.names.index(name)]
    expect(page.locator(".panel .size")).to_contain_text(f"{size} rows")
    expect(page.locator(".panel table.examples tbody tr")).to_have_count(5)


def test_two_clusters_are_compared(browse, penguins):
    page = browse(penguins.report())
    page.mouse.click(*name_on_map(page, penguins.names[0]))
    page.get_by_label("Compare with").select_option("2")
    expect(page.locator(".sides h3")).to_contain_text([penguins.names[0], penguins.names[2]])
    expect(page.locator("ul.contrast")).to_contain_text("body_mass_g")


def test_the_dots_take_the_colours_of_a_profiled_column(browse, penguins):
    page = browse(penguins.report())
    by_cluster = picture(page)
    page.get_by_label("Colour by").select_option(label="species")
    assert set(page.locator(".legend .key").all_inner_texts()) == {"Adelie", "Chinstrap", "Gentoo"}
    by_species = picture(page)
    page.locator(".legend").get_by_role("button", name="Gentoo").click()
    assert len({by_cluster, by_species, picture(page)}) == 3


def test_the_keyboard_alone_zooms_opens_and_goes_back(browse, penguins):
    page = browse(penguins.report())
    frame = page.locator(".frame")
    frame.press("+")
    expect(frame).to_have_class(re.compile("zoomed"))
    frame.press("0")
    expect(frame).not_to_have_class(re.compile("zoomed"))
    frame.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    for _ in range(12):
        if not page.locator(".entry:focus").count():
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(heading(page)).to_contain_text(penguins.names[0])
    page.keyboard.press("Escape")
    expect(page.locator(".entry").first).to_be_focused()


def test_a_tap_opens_a_cluster_on_a_phone(browse, penguins):
    page = browse(penguins.report(), viewport={"width": PHONE, "height": 700}, has_touch=True)
    page.locator(".entry").nth(1).tap()
    expect(heading(page)).to_contain_text(penguins.names[1])
    assert overflow(page, "html") == 0


def test_it_works_in_a_notebook(browse, penguins):
    frame = browse(penguins._repr_html_()).frame_locator("iframe")
    frame.locator(".entry").last.click()
    expect(heading(frame)).to_contain_text(penguins.names[2])


@pytest.mark.parametrize(("file", "word"), [("tickets.txt", "parcel"), ("headlines.txt", "球")])
def test_a_search_finds_the_texts_that_have_the_word(browse, file, word):
    texts = (EXAMPLES / file).read_text(encoding="utf-8").splitlines()
    page = browse(klump.fit(texts, 3, show="text").report())
    page.get_by_role("searchbox").fill(word.upper())
    expect(heading(page)).to_contain_text(f"{sum(word in text.lower() for text in texts)} rows")
    assert {mark.lower() for mark in page.locator(".quotes mark").all_inner_texts()} == {word}
    page.get_by_role("searchbox").fill("(no such [text")
    expect(heading(page)).to_have_text("No match")


def test_levels_lead_from_a_topic_to_its_theme(browse):
    X, *_ = drawn.themes(np.random.default_rng(0), n_themes=4, n_topics=5, n_rows=60, n_cols=64)
    result = klump.fit(X, 20)
    page = browse(result.report())
    expect(heading(page)).to_have_text("20 clusters")
    page.locator('.entry[data-group="1-7"]').click()
    page.get_by_label("Level 1").click()
    theme = result.levels[result.labels == 7][0, 0]
    expect(heading(page).locator(".badge")).to_have_text(str(theme))
    expect(page.locator(".panel .entry")).to_have_count(5)
    page.get_by_role("button", name="All clusters").click()
    expect(heading(page)).to_have_text("4 clusters")


def test_each_of_many_clusters_can_be_reached(browse):
    result = klump.fit(np.random.default_rng(0).random((6000, 2)), 300, method="kmeans")
    page = browse(result.report())
    page.locator(".panel .more").click()
    expect(page.locator(".entry")).to_have_count(300)
    page.locator(".entry").last.click()
    expect(page.locator(".panel .size")).to_contain_text(f"{result.sizes[-1]} rows")


def test_users_text_stays_text(browse):
    data = table(200, 2, 2).set_axis(["<b>x</b>", "w" * 300], axis=1)
    is_high = data["<b>x</b>"] > 5
    data[MARKUP] = np.where(is_high, "<i>high</i>", "\u202e&lt;low")
    data["id"] = [f"<img src={row}>" for row in range(200)]
    data["note"] = np.where(is_high, f"tennis court {MARKUP}", "<u>soup</u> of the day")
    data["note"] += np.resize([" again", " later", " now"], 200)
    result = klump.fit(data, 2, describe="note", show=["id", "note"])
    result.rename({0: MARKUP})
    page = browse(result.report())
    text = page.inner_text("body") + hover_a_dot(page).inner_text()
    page.get_by_label("Colour by").select_option(index=1)
    page.get_by_role("searchbox").fill("<img src")
    page.locator(".entry").first.click()
    text += page.inner_text(".panel")
    page.get_by_label("Compare with").select_option(index=1)
    for shown in "<u>soup", "<b>x</b>", MARKUP[:40], "<i>high</i>", "&lt;low", "<img src=":
        assert shown in text
    assert "\u202e" not in text
    assert page.locator("img, u, [onerror]").count() == 0
    assert page.title() != "ran"
    assert overflow(page, "html") == 0


def facts_of(report):
    return json.loads(re.search(r'<script id="facts"[^>]*>(.*?)</script>', report, re.S)[1])


def test_the_page_holds_no_more_than_the_options_allow(browse):
    data = table(300, 3, 3)
    data["email"] = [f"person{row}@example.org" for row in range(300)]
    data["note"] = pd.Series(["late parcel, write to ", "wrong invoice, write to "] * 150)
    data["note"] += data["email"]
    fit = lambda **options: klump.fit(data, 3, describe="note", **options).report()  # noqa: E731
    assert "person" not in json.dumps(facts_of(fit())) and "example.org" not in fit()
    assert "person7@example.org" in facts_of(fit(show="email"))["names"]
    facts = facts_of(report := fit(rows="none"))
    assert facts["x"] == facts["texts"] == facts["levels"][0]["labels"] == []
    page = browse(report)
    page.locator(".entry").first.click()
    expect(page.locator(".panel .size")).to_be_visible()
    assert page.locator(".examples, .quotes").count() == 0
