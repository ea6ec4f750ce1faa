import re

from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.registry import codes_by_topic

from tools import findings_page


def test_the_page_is_what_the_codes_give():
    assert findings_page.PAGE.read_text(encoding="utf-8") == findings_page.render(), "Run tools/findings_page.py"


def test_each_code_has_its_own_name_a_meaning_and_a_fix():
    codes = [code for codes in codes_by_topic().values() for code in codes]
    assert len({code.name for code in codes}) == len(codes)
    assert all(code.meaning and code.fix for code in codes)


def test_no_code_is_made_where_the_page_would_miss_it():
    sources = (findings_page.REPO / "plugins").rglob("*.py")
    made = {
        name
        for path in sources
        for name in re.findall(r'= (?:C|_c)ode\(\s*"([\w-]+)"', path.read_text(encoding="utf-8"))
    }
    assert made == {code.name for codes in codes_by_topic().values() for code in codes}
