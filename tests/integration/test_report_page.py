"""report.html in a real browser."""

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.typed import from_json
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.step import PlanFacts
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report import page as html
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import Outcome

from ..support import fleets, tools
from ..support.browser import chromium, opened

CONTRASTS = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => channels(colour).slice(0, 3)
    .map((value) => value / 255).map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0) + 0.05;
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 ? behind(element.parentElement) : colour;
  };
  return [...document.querySelectorAll("body :is(b, a, p, small, em, td, th, input)")].map((element) => {
    const pair = [light(getComputedStyle(element).color), light(behind(element))];
    return Math.max(...pair) / Math.min(...pair);
  });
}"""


@pytest.fixture(scope="module")
def browser():
    tools.program("chromium")
    with chromium() as running:
        yield running


def saved(report, directory):
    path = directory / "report.html"
    path.write_text(html.render(report), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def thousand(tmp_path_factory):
    return saved(fleets.thousand(), tmp_path_factory.mktemp("thousand"))


@pytest.fixture
def page(browser, thousand):
    with opened(browser, thousand) as shown:
        yield shown


def shown(page, selector):
    return page.locator(f"{selector}:visible").all_inner_texts()


def test_the_verdict_comes_first_and_alike_nodes_fold(page):
    assert page.locator("h1").inner_text() == "Failed 35 of 1,000 nodes are not ready"
    assert shown(page, "h2") == ["Problems", "CNI plugins", "Workloads", "Bottlerocket", "Nodes"]
    assert shown(page, "article h3 code") == ["cni-plugin-missing", "node-unreachable", "sample-old", "sample-unseen"]
    assert all("Fix: " in problem for problem in shown(page, "article"))
    assert shown(page, "#plugins .differs b") == ["missing", "runs"]
    assert "lacks RestartAllContainersOnContainerExits" in shown(page, "#workloads td small")
    assert "the limit of 16,384 (18%)" in page.locator("#bottlerocket").inner_text()
    assert page.locator("tr").count() < 30


def test_the_filter_finds_a_node_inside_a_folded_row(page):
    page.get_by_label("Filter").fill(fleets.host_name(843).upper())
    assert shown(page, "article h3 code") == ["cni-plugin-missing"]
    assert shown(page, "#nodes td b") == ["not-ready"]
    assert shown(page, "#workloads td b") == ["excluded", "missing", "fits"]
    assert shown(page, "#bottlerocket > *") == ["Bottlerocket", "Nothing here matches the filter."]
    assert page.get_by_role("status").inner_text().startswith("1 of 1000 nodes match")


def test_the_filter_by_text_and_by_status(page):
    page.get_by_label("Filter").fill("trainer")
    assert shown(page, "#workloads .item th div") == ["Deployment shop/trainer"]
    assert shown(page, "article") == []
    page.get_by_label("Filter").fill("")
    page.get_by_label("Status").select_option("unreachable")
    assert shown(page, "article h3 code") == ["node-unreachable"]
    assert shown(page, "#nodes td b") == ["unreachable"]
    page.get_by_label("Status").select_option("")
    assert len(shown(page, "article")) == 4
    assert shown(page, ".nothing") == []


def test_the_keyboard_reaches_the_filter_and_unfolds_the_nodes(page):
    for _ in range(6):
        page.keyboard.press("Tab")
    page.keyboard.type("refused")
    page.keyboard.press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    names = page.locator("article:visible details[open] p", has_text="ip-").inner_text().split(", ")
    assert names == [fleets.host_name(number) for number in range(7, 1000, 100)]
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"


def test_light_and_dark_are_legible_and_colour_is_never_the_only_signal(page):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert min(page.evaluate(CONTRASTS)) >= 4.5
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    signs = page.locator("b").evaluate_all("all => all.map(b => [b.className, getComputedStyle(b, ':before').content])")
    assert len(set(dict(signs).values())) == len(dict(signs)) >= 5
    assert all("≠" in cell for cell in shown(page, ".differs"))


def test_a_narrow_screen_scrolls_only_the_tables(page):
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_print_unfolds_every_node_and_fits_the_paper(page):
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print", color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#nodes").inner_text().count("compute.internal") == 1000
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert not page.get_by_label("Filter").is_visible()


def test_without_scripts_every_node_is_still_named(browser, thousand):
    with opened(browser, thousand, java_script_enabled=False) as page:
        assert fleets.host_name(843) in page.locator("#nodes").text_content()
        assert not page.get_by_label("Filter").is_visible()


def test_a_plan_shows_its_plugins_downloads_and_files(browser, tmp_path):
    asset = {"arch": "arm64", "version": "1.9.0", "url": "https://mirror.example/cni.tgz", "sha256": "ab" * 32}
    plugins = fleets.REQUIRED | {"tap": [], "vlan": []}
    plan = {"provider": "cilium", "plugins": plugins, "assets": [asset], "files": ["first-boot/kops.yaml"]}
    report = fleets.report_of(
        {"localhost": fleets.log_of({"plan": Outcome(facts=from_json(PlanFacts, plan))})}, playbook="plan"
    )
    with opened(browser, saved(report, tmp_path)) as page:
        assert shown(page, "h2") == ["Problems", "Plan"]
        text = page.locator("#plan").inner_text()
        assert "tap, vlan\tPart of the bundle" in text
        assert all(words in text for words in ("cilium", *fleets.REQUIRED["portmap"], *asset.values(), *plan["files"]))


def test_text_stays_text(browser, tmp_path):
    with opened(browser, saved(fleets.awkward(), tmp_path), viewport={"width": 320, "height": 640}) as page:
        assert page.locator("img").count() == 0
        for section in page.locator("header, section").all():
            assert fleets.MARKUP + r"\x00\x07\x1b" in section.text_content()
        page.get_by_label("Filter").fill(r"\uffff2")
        assert page.get_by_role("status").inner_text().startswith("1 of 5 nodes match")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
