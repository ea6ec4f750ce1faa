"""Take the README's picture of a report."""

import argparse
import sys
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPO))

from tests.support.browser import chromium, opened  # noqa: E402

WIDTH = 1100

# Where the checkout lies is no part of the picture.
DROP_PREFIX = """(prefix) => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replaceAll(prefix, "");
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, nargs="?", default=REPO / "nodeready-output/report.html")
    parser.add_argument("picture", type=Path, nargs="?", default=REPO / "docs/report.png")
    parser.add_argument("--height", type=int, default=1300, help="end with the last section that fits in this")
    arguments = parser.parse_args()
    if not arguments.report.is_file():
        parser.error(f"{arguments.report} does not exist; run make demo first")
    viewport = {"width": WIDTH, "height": arguments.height}
    with chromium() as browser, opened(browser, arguments.report.resolve(), viewport=viewport) as page:
        page.evaluate(DROP_PREFIX, f"{REPO}/")
        ends = page.locator("section").evaluate_all("all => all.map(one => one.getBoundingClientRect().bottom + 20)")
        height = max((end for end in ends if end <= arguments.height), default=arguments.height)
        page.screenshot(path=arguments.picture, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})


if __name__ == "__main__":
    main()
