"""The HTML page, in headless Chromium."""

import os
import shutil

import pytest
from marked import marked
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from streamcoref.output.page import page

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS.split(), "disable-sync", "window-size=1200,800", *["no-sandbox"] * as_root]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    def show(html):
        (tmp_path / "page.html").write_text(html, "utf-8")
        browser.get((tmp_path / "page.html").as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    return show


def in_view(browser, element):
    script = "const {top, bottom} = arguments[0].getBoundingClientRect(); return top >= 0 && bottom <= innerHeight"
    return WebDriverWait(browser, 10).until(lambda _: browser.execute_script(script, element))


def test_clicking_chooses_an_entity_and_steps_through_it(show):
    find = show(marked("[Tom|1] met [[his|1] sister|2]. [She|2] thanked [him|1].").to_html())
    assert len({mark.value_of_css_property("background-color") for mark in find("mark")}) == 2
    find("li button")[1].click()
    assert [mark.text for mark in find("mark.chosen")] == ["his sister", "She"]
    find("[data-step='1']")[0].click()
    assert (find("mark.current")[0].text, find("output")[0].text) == ("She", "his sister: 2 of 2")
    find("mark")[0].click()
    assert [mark.text for mark in find("mark.chosen")] == ["Tom", "his", "him"]
    find("input")[0].send_keys("SIS")
    assert [row.is_displayed() for row in find("li")] == [False, True]


def test_markup_in_a_document_stays_text(show, browser):
    name = "</title><script>document.title='ran'</script><img src=x>"
    result = marked(f"[{name}|1] &amp; [it|1]", doc=name)
    find = show(result.to_html())
    assert (find(".text")[0].text, find("li bdi")[0].text, browser.title) == (result.text, name, name)
    assert (len(find("script")), find("img")) == (1, [])


def test_each_paragraph_runs_in_its_own_direction(show):
    find = show(marked("[Ana|1] saw [her|1] dog.\n\n[سارا|2] آمد و [او|2] نشست.").to_html())
    ana, her, sara, she = (mark.rect["x"] for mark in find("mark"))
    assert ana < her < she < sara


def test_a_long_document_has_a_timeline_and_lays_out_only_what_is_in_view(show, browser):
    filler = "Nothing happened here for a very long while.\n" * 2000
    result = marked(f"[Ana|1] lost [her|1] way.\n{filler}¶{filler}¶[Ana|1] came back.\n¶{filler}")
    result.updates[0].parked, result.updates[3].evicted = [1], [1]
    result.updates[2].entities[0].status = "recalled"
    find = show(result.to_html())
    assert find(".text")[0].get_property("textContent") == result.text
    parked, recalled, evicted = (find(f"path.{event}")[0].rect["x"] for event in ("parked", "recalled", "evicted"))
    assert parked < recalled < evicted
    last = find("mark")[-1]
    assert not browser.execute_script("return arguments[0].checkVisibility({contentVisibilityAuto: true})", last)
    find("svg")[0].click()  # its middle is nearest to the last mention
    assert find("mark.current") == [last]
    assert in_view(browser, last)


def test_documents_on_one_page_are_chosen_from_apart(show):
    find = show("".join(page([marked("[Ana|1] ran. [She|1] fell.", "a"), marked("[Ben|1] ran. [He|1] won.", "b")])))
    find("li button")[1].click()
    assert [mark.text for mark in find("mark.chosen")] == ["Ben", "He"]


def test_a_notebook_shows_the_page_in_a_frame(show, browser):
    find = show(marked('[Ana|1] said "<b>". [She|1] fell.')._repr_html_())
    browser.switch_to.frame(find("iframe")[0])
    find("li button")[0].click()
    assert [mark.text for mark in find("mark.chosen")] == ["Ana", "She"]
    assert find(".text")[0].text == 'Ana said "<b>". She fell.'
