"""The plan, for the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from .._core.findings import without_credentials
from .._report.terminal import WIDTH
from .._report.text import visible
from .facts import PlanFacts


def render(plan: PlanFacts, host: str, dry_run: bool) -> str:
    lines = [] if host == "localhost" else [f"With the variables of {host}"]
    lines.append(f"Provider: {plan.provider or 'not known'}")
    if plan.assets:
        lines += [*_plugins(plan), *_downloads(plan), *_files(plan, dry_run)]
    else:
        lines.append("This cluster needs no plugins from us, so there are no first-boot files.")
    return "\n".join(visible(without_credentials(line)) for line in lines)


def _plugins(plan: PlanFacts) -> Iterator[str]:
    yield from ("", f"Plugins for {plan.bin_dir}:")
    required = {name: reasons for name, reasons in plan.plugins.items() if reasons}
    width = max(map(len, required), default=0)
    for name, reasons in required.items():
        for number, reason in enumerate(reasons):
            yield f"  {'' if number else name:{width}}  {reason}"
    also = "Also" if required else "All of"
    if rest := [name for name in plan.plugins if name not in required]:
        words = f"{also} the bundle: {', '.join(rest)}"
        yield from textwrap.wrap(words, WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
    if plan.whole_archive:
        yield f"  {'Also every other' if required else 'Every'} plugin in the archive"


def _downloads(plan: PlanFacts) -> Iterator[str]:
    yield from ("", "Downloads, by each new node:")
    width = max(len(asset.arch) for asset in plan.assets)
    for asset in plan.assets:
        yield f"  {asset.arch:{width}}  {asset.url}"
        yield f"  {'':{width}}  sha256:{asset.sha256}"


def _files(plan: PlanFacts, dry_run: bool) -> Iterator[str]:
    yield ""
    if plan.files:
        yield from ("First-boot files:", *(f"  {path}" for path in plan.files))
    else:
        yield f"No first-boot files were written, since {'this is a dry run' if dry_run else 'there is an error'}."
