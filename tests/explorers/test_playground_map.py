"""A model's map in the playground: what it opens on, where clicks lead, and what is pinned."""

import gc
import re
import weakref
from html import unescape

import pytest

from tensor_explorer.core import TensorError
from tensor_explorer.live.session import Session
from tensor_explorer.scene.model import Breadcrumb, Buttons, Choice
from tests.explorers.map_programs import (
    FAILING,
    REAL_SIZE,
    RECURRENT,
    SMALL_GPT,
    SMALL_RESNET,
    SMALL_UNET,
    WITH_NAN,
    module,
)
from tests.explorers.probing import opened, words
from tests.explorers.test_playground_dependence import control


def started(code, **settings):
    session = Session("playground", {"code": code, **settings})
    session.explorer.continue_checks()
    return session


def boxes(session):
    """The boxes on show, as (number, words for a screen reader) by their text."""
    html = session.live_frame()[2]["mapButtons"]
    found = re.findall(r'data-box="(\d+)".*? title="(.*?)".*>(.*)</button>', html)
    return {unescape(text): (int(number), unescape(said)) for number, said, text in found}


def pinned(session, word):
    return [text for text, (_, said) in boxes(session).items() if f", {word}," in said]


def open_box(session, *starts):
    for start in starts:
        number = next(n for text, (n, _) in boxes(session).items() if text.startswith(start))
        assert "error" not in session.apply({"do": "open_box", "block": "map", "box": number})


def source(session):
    span = session.explorer.details()["span"]
    return session.explorer.code.splitlines()[span["line"] - 1][span["column"] : span["end_column"]]


def way(session):
    breadcrumb = control(session.scene(), Breadcrumb)
    return [*(label for label, _ in breadcrumb.places), breadcrumb.here]


def assert_reopens(session):
    again = started(**session.explorer.settings())
    assert again.explorer.settings() == session.explorer.settings()
    assert (words(again.explorer), boxes(again)) == (words(session.explorer), boxes(session))


def test_from_the_whole_of_gpt2_to_an_element_of_its_tenth_block_and_back():
    session = started(REAL_SIZE["gpt2"])
    assert "124,439,808 parameters" in words(session.explorer)
    assert boxes(session)["head Linear"][1] == (
        "head: Linear, from (B=12, T=1024, width=768) to (B=12, T=1024, vocabulary=50257), "
        "38,597,376 parameters, 38,597,376 of them shared, 2.5 GB out"
    )
    open_box(session, "blocks.0–11 × 12", "attention")
    assert source(session) == "self.qkv(x)"
    [tenth] = [
        x for x, label in control(session.scene(), Choice).options.items() if label == "blocks.9"
    ]
    session.apply({"do": "fill", "name": "map", "text": tenth})
    assert_reopens(session)
    open_box(session, "softmax")
    assert way(session) == ["model", "blocks.9", "attention", "softmax"]
    assert source(session) == "F.softmax(scores, dim=-1)"
    assert words(session.explorer).startswith("result[6, 6, 512, 512]")
    assert [axis.name for axis in session.scene().block("output").axes] == ["B", "heads", "T", "T"]
    assert not boxes(session)
    assert_reopens(session)
    session.apply({"do": "set", "settings": control(session.scene(), Breadcrumb).places[0][1]})
    assert words(session.explorer).startswith("blocks.9: Block")
    assert 'aria-current="true" aria-label="blocks.0–11' in session.live_frame()[2]["mapButtons"]


@pytest.mark.parametrize(
    "settings",
    [
        {"operation": "2"},
        {"index": "0, 0"},
        {"show": "[0, 0]"},
        {"tensors": "y"},
        {"panels": "steps"},
        {"map": "none"},
    ],
    ids=str,
)
def test_settings_that_ask_for_a_step_get_one(settings):
    code = module("return self.b(self.a(x))", "y = net(torch.randn(2, 4))")
    assert boxes(started(code)) and not boxes(started(code, **settings))


def test_plain_code_has_no_map_and_no_breadcrumb():
    session = started("x = torch.ones(2, 3).t()")
    assert not boxes(session) and not control(session.scene(), Breadcrumb)


def test_a_leak_is_pinned_at_each_level_and_leads_to_its_fix():
    session = started(SMALL_GPT)
    assert pinned(session, "trap")[0].startswith("blocks")
    open_box(session, "blocks", "attn")
    assert pinned(session, "trap") == ["triu"]
    open_box(session, "triu")
    assert "triu(1)" in session.live_frame()[2]["controls"]


def test_a_mask_from_the_constructor_is_pinned_where_it_is_read():
    code = module(
        "y = self.a(x); return (y @ y.mT).masked_fill(self.later, -1e9).softmax(-1) @ y",
        "net(torch.randn(2, 5, 4))",
        "self.later = torch.ones(5, 5).triu(2).bool()",
    )
    assert pinned(started(code), "trap") == ["masked_fill"]


@pytest.mark.parametrize("code", [SMALL_RESNET, SMALL_UNET], ids=["ResNet", "U-Net"])
def test_the_other_examples_have_no_trap(code):
    assert not any(step.has_trap for step in started(code).explorer.trace.steps)


def test_the_first_nan_is_pinned_also_in_a_late_call():
    late = (
        WITH_NAN[: WITH_NAN.index("nn.init")]
        + """\
for n in range(200):
    nn.init.constant_(model[0].bias, 9 if n < 199 else -9)
    print(model(torch.randn(5, 4)).sum())"""
    )
    for code in (WITH_NAN, late):
        session = started(code)
        open_box(session, "2 Unit")
        assert pinned(session, "NaN") == ["/"]
        open_box(session, "/")
        assert "is NaN, since" in words(session.explorer)


def test_a_late_nan_or_error_is_pinned_on_its_own_repeat():
    start = """\
class Root(nn.Linear):
    def forward(self, x):
        return (x * 0 + self.bias).sqrt().index_select(0, self.rows)
net = nn.Sequential(*(Root(2, 2) for _ in range(4)))
for each in net:
    nn.init.ones_(each.bias)
    each.rows = torch.tensor([0, 1])
for n in range(40):
    if n == 39:
        {}
    print(net(torch.ones(2)).sum())"""
    nan = started(start.format("nn.init.constant_(net[2].bias, -1)"))
    open_box(nan, "0–3")
    assert way(nan) == ["net", "2"] and pinned(nan, "NaN") == ["sqrt"]
    failed = started(start.format("net[1].rows += 5"))
    assert way(failed) == ["net", "1", "index_select, in a later call"]


def test_an_error_is_selected_on_the_map_and_marked_at_its_own_layer():
    session = started(FAILING)
    assert source(session) == "nn.Linear(300, 10)"
    assert "288" in words(session.explorer) and "(batch=4, " in boxes(session)["1 Linear"][1]
    open_box(session, "1 Linear")
    assert session.explorer.operation == session.explorer.trace.failed_step.number


def test_an_error_outside_the_model_opens_on_its_step():
    session = started(module("return self.b(self.a(x))", "net(torch.ones(2, 4)) @ torch.ones(3)"))
    assert way(session) == ["Map of net", "step 5"]


@pytest.mark.parametrize(
    ("text", "place", "selected"),
    [
        ("scores.softmax", "gpt.blocks.0.attn", "softmax in blocks.0.attn"),
        ("self.mlp(self", "gpt.blocks.0", "blocks.0.mlp: Sequential"),
        ("block(x)", "gpt", "blocks.0"),
        ("nn.GELU()", "gpt.blocks.0.mlp", "blocks.0.mlp.1: GELU"),
        ("gpt = GPT", "gpt", "gpt: GPT"),
    ],
)
def test_a_click_on_a_line_shows_its_place(text, place, selected):
    playground = opened("playground", code=SMALL_GPT)
    before = SMALL_GPT[: SMALL_GPT.index(text) + len(text.split("(")[0]) - 1].split("\n")
    playground.show_code_at(len(before), len(before[-1]))
    assert playground.map == place and words(playground).startswith(selected)


def test_next_element_goes_through_the_boxes_and_steps_leads_to_the_selected_one():
    session = started(module("return self.b(self.a(x).relu())"))
    seen = []
    for _ in range(4):
        session.apply({"do": "step", "by": 1})
        seen.append(source(session))
    assert seen == ["self.a(x)", ".relu()", "self.b(self.a(x).relu())", "self.a(x)"]
    session.apply({"do": "set", "settings": control(session.scene(), Buttons).presets["Steps"]})
    assert way(session) == ["net", "a"] and not boxes(session)


@pytest.mark.sweep
def test_a_later_call_can_be_opened_down_to_its_steps():
    session = started(RECURRENT)
    menu = control(session.scene(), Choice)
    assert [*menu.options.values()] == ["1. reader on (4, 70, 6)", "2. reader on (3, 70, 6)"]
    session.apply({"do": "fill", "name": "map", "text": [*menu.options][1]})
    open_box(session, "index … out × 70")
    session.apply(
        {"do": "fill", "name": "map", "text": [*control(session.scene(), Choice).options][40]}
    )
    open_box(session, "cell")
    assert session.scene().block("output").shape == (3, 10)
    assert_reopens(session)


def test_a_small_grid_opens_the_grids_and_closing_them_leads_back():
    session = started(SMALL_GPT)
    _, picture = session.lay_out()
    [grid] = picture.targets["grid2"].values()
    session.apply({"do": "tap", "across": grid.x / picture.width, "down": grid.y / picture.width})
    assert "should not" in words(session.explorer) and not boxes(session)
    session.apply({"do": "set", "settings": {"dependence": "0"}})
    assert "head Linear" in boxes(session)


def test_a_part_that_is_not_there_is_refused_with_some_that_are():
    with pytest.raises(TensorError, match=r"no part .gpt.block.1., only such parts as gpt\.tokens"):
        opened("playground", code=SMALL_GPT, map="gpt.block.1")


def test_names_stay_text_and_no_name_hides_the_map():
    code = """\
none = nn.Sequential()
none.add_module('<b>"', nn.Linear(2, 2))
none.append(nn.ReLU())
none(torch.ones(2))"""
    session = started(code)
    assert '<b>" Linear' in boxes(session)
    assert (
        '<b>"'
        not in session.live_frame()[2]["mapButtons"]
        + session.apply({"do": "export", "format": "svg"})["text"]
    )


def test_two_playgrounds_take_turns():
    session = started(SMALL_GPT)
    boxes(session)
    started("x = torch.ones(2)").scene()
    open_box(session, "blocks", "mlp")
    assert way(session) == ["gpt", "blocks.0", "mlp"]


def test_a_map_that_was_drawn_keeps_no_old_run_alive():
    traces = []
    for _ in range(6):
        boxes(session := started(module("return self.b(self.a(x))")))
        traces.append(weakref.ref(session.explorer.trace))
    gc.collect()
    assert [each() for each in traces[:3]] == [None] * 3
