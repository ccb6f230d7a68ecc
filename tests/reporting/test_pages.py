from xml.etree import ElementTree

from speakerid.reporting.pages import chart


def test_a_chart_keeps_any_name_as_text():
    name = "민수 <b>$5 & $6</b>"
    page = ElementTree.fromstring(chart(lambda axes: axes.set_title(name), label=f'"{name}"'))
    assert page.get("aria-label") == f'"{name}"'
    assert name in page.itertext()
