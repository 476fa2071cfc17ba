"""The Panel view and the session, outside a browser."""

import json

import pytest

from tensor_explorer.explorers.image_batch import ImageBatch
from tensor_explorer.explorers.playground import runs
from tensor_explorer.live.bridge import Bridge
from tensor_explorer.live.session import Session

REPAIR = {
    **{"id": "x", "kind": "repair", "line": 1, "ask": "", "check": "x"},
    **{"starter": "x = np.ones(1)", "solution": "x = np.ones(2)"},
}


@pytest.fixture
def bridge():
    pytest.importorskip("panel", reason="Panel needs Python 3.12")
    return Bridge()


def with_view(bridge):
    return json.loads(bridge.render(with_svg=False, with_view=True))


def test_without_the_view_the_answer_is_svg():
    bridge = Bridge()
    bridge.apply(json.dumps({"do": "step", "by": 1}))
    reply = json.loads(bridge.render())
    assert "picture" not in reply and "= 17" in reply["drawn"]["readout"]
    assert reply["drawn"]["svg"].startswith("<svg")


def test_the_view_leaves_the_rest_of_panel_working(bridge):
    import panel as pn

    with_view(bridge)
    assert pn.widgets.IntSlider(value=3, end=5).get_root().value == 3


def test_the_view_sends_a_document_and_then_only_what_changed(bridge):
    first = with_view(bridge)
    assert [root["name"] for root in first["picture"]["document"]["roots"]] == ["Plot"]
    # The page draws it empty, and then fills it one table at a time.
    document, events = (json.dumps(first["picture"][part]) for part in ("document", "events"))
    assert '"16"' in events and '"16"' not in document
    assert with_view(bridge)["picture"] == {"events": []}

    bridge.apply(json.dumps({"do": "step", "by": 1}))
    reply = with_view(bridge)
    assert {event["kind"] for event in reply["picture"]["events"]} == {"ColumnsPatched"}
    [event] = reply["readout"]["events"]
    assert "= 17" in event["new"] and "= 17" in reply["frame"]["selection"]


def counting(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or real(*args))
    return calls


def test_a_click_makes_one_scene(monkeypatch):
    session = Session()
    _, picture, _ = session.live_frame()
    calls, cell = counting(monkeypatch, ImageBatch, "scene"), picture.targets["batch"][1, 0, 0, 0]
    session.apply({"do": "tap", "across": cell.x / picture.width, "down": cell.y / picture.width})
    assert "= 18" in session.live_frame()[2]["selection"] and len(calls) == 1


def test_an_answer_that_is_judged_and_drawn_runs_once(monkeypatch):
    session, calls = Session("playground"), counting(monkeypatch, runs, "run")
    answer = "x = np.zeros(2) + 1"
    assert session.apply({"do": "check", "exercise": REPAIR, "seed": 0, "answer": answer})[
        "correct"
    ]
    session.live_frame()
    assert [source for source, *_ in calls].count(answer) == 1


def test_an_opened_box_is_laid_out_only_once_the_page_has_measured(bridge):
    code = "net = nn.Sequential(nn.Linear(4, 8), nn.ReLU())\ny = net(torch.ones(3, 4))"
    bridge.apply(json.dumps({"do": "open", "explorer": "playground", "settings": {"code": code}}))
    with_view(bridge)
    bridge.apply(json.dumps({"do": "open_box", "block": "map", "box": 1}))
    words, whole = with_view(bridge), with_view(bridge)
    assert words["awaitsRoom"] and words["readout"]["events"] and not words["picture"]["events"]
    assert words["frame"]["controls"] == whole["frame"]["controls"]
    assert "awaitsRoom" not in whole and whole["picture"]["events"]
