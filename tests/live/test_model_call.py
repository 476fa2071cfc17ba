"""The form that builds and calls a model, as a page drives it through the session."""

from textwrap import indent

import pytest

from tensor_explorer.core import TensorError
from tensor_explorer.explorers.playground import Playground
from tensor_explorer.live.fields import form_in
from tensor_explorer.live.session import Session
from tensor_explorer.notebook.widgets import specs_for


def model(layers, result, inputs="x", arguments="", name="Net"):
    """A class whose constructor makes `layers`, given as `a = ...; b = ...`."""
    made = "".join(f"        self.{each.strip()}\n" for each in layers.split(";") if each)
    return (
        f"class {name}(nn.Module):\n    def __init__(self, {arguments}):\n"
        f"        super().__init__()\n{made}\n"
        f"    def forward(self, {inputs}):\n        return {result}\n"
    )


MLP = model("fc = nn.Linear(in_dim, 3)", "self.fc(x)", arguments="in_dim, act='relu'")
CONFIGURED = (
    "from dataclasses import dataclass\n"
    "@dataclass\nclass GPTConfig:\n    vocab_size: int = 50\n    n_embd: int = 12\n"
    + model("fc = nn.Linear(config.n_embd, config.n_embd)", "self.fc(x)", "x", "config", "Block")
    + model(
        "wte = nn.Embedding(config.vocab_size, config.n_embd); block = Block(config)",
        "self.block(self.wte(idx))",
        "idx, targets=None",
        "config",
        "GPT",
    )
)


class Page:
    def __init__(self, code, trusted=True, **settings):
        self.session = Session()
        self.run(code, trusted, **settings)

    def run(self, code, trusted=True, **settings):
        self.session.do_open("playground", {"code": code, **settings}, trusted)

    @property
    def form(self):
        return form_in(self.session.scene())

    def question(self, label):
        both = (x for each in self.form.questions for x in (each, each.beside) if x)
        return next(each for each in both if each.label == label)

    def type(self, label, text):
        return self.session.apply({"do": "fill", "name": self.question(label).name, "text": text})

    def press(self):
        """Add the lines and run them, which must work. Returns them without the import."""
        reply = self.session.do_submit()
        start, end, text = reply["edit"]
        assert start == end == len(reply["code"])
        self.run(reply["code"] + text, not reply["untrusted"])
        trace = self.session.explorer.trace
        assert (trace.error, self.form) == (None, None) and trace.layer_calls
        return text.strip().removeprefix("import torch\n").split("\n")


def test_the_lines_say_what_was_told_and_what_was_guessed():
    assert Page(MLP).session.do_submit()["edit"][2] == (
        "\nimport torch\n"
        "model = Net(in_dim=16)  # guessed: in_dim\n"
        "x = torch.randn(2, 16)  # fc takes 16 features; other sizes guessed\n"
        "out = model(x)\n"
    )


@pytest.mark.parametrize(
    ("layers", "result", "made", "told"),
    [
        ("a = nn.Conv1d(5, 4, 3)", "self.a(x)", "randn(2, 5, 32)", "a takes 5 channels"),
        ("a = nn.Conv3d(1, 4, 3)", "self.a(x)", "randn(2, 1, 28, 28, 28)", "a takes 1 channel"),
        ("a = nn.Embedding(9, 4)", "self.a(x)", "randint(0, 9, (2, 7))", "a takes ids below 9"),
        ("a = nn.LSTM(5, 4)", "self.a(x)", "randn(7, 2, 5)", "a takes 5 features"),
        ("a = nn.GRU(5, 4, batch_first=True)", "self.a(x)", "randn(2, 7, 5)", "a takes 5 features"),
        ("a = nn.LayerNorm(5)", "self.a(x)", "randn(2, 7, 5)", "a takes 5 features"),
        ("a = nn.BatchNorm2d(5)", "self.a(x)", "randn(2, 5, 32, 32)", "a takes 5 channels"),
        ("a = nn.GroupNorm(2, 6)", "self.a(x)", "randn(2, 6, 32, 32)", "a takes 6 channels"),
        (
            "a = nn.MultiheadAttention(8, 2)",
            "self.a(x, x, x)",
            "randn(7, 2, 8)",
            "a takes 8 features",
        ),
        (
            "a = nn.TransformerEncoderLayer(8, 2, batch_first=True)",
            "self.a(x)",
            "randn(2, 7, 8)",
            "a.self_attn takes 8 features",
        ),
        ("a = nn.ConvTranspose2d(9, 3, 4)", "self.a(x)", "randn(2, 9, 1, 1)", "a takes 9 channels"),
        # The first layer to be called is not the first to be made.
        (
            "b = nn.Linear(4, 3); a = nn.Embedding(9, 4)",
            "self.b(self.a(x))",
            "randint(0, 9, (2, 7))",
            "a takes ids below 9",
        ),
        # Later layers decide the number of axes, their order, or a picture's size.
        (
            "a = nn.Linear(5, 4); b = nn.GRU(4, 3, batch_first=True)",
            "self.b(self.a(x))",
            "randn(2, 7, 5)",
            "a takes 5 features",
        ),
        (
            "a = nn.Embedding(9, 4); b = nn.GRU(4, 3)",
            "self.b(self.a(x))[0][-1]",
            "randint(0, 9, (7, 2))",
            "a takes ids below 9",
        ),
        (
            "a = nn.Conv2d(3, 4, 4, 4); b = nn.Linear(4 * 21 * 21, 3)",
            "self.b(self.a(x).flatten(1))",
            "randn(2, 3, 84, 84)",
            "a takes 3 channels",
        ),
        (
            "a = nn.Linear(784, 3)",
            "self.a(x.view(-1, 784))",
            "randn(2, 784)",
            "a takes 784 features",
        ),
        # These tell nothing of the input.
        ("a = nn.Linear(5, 3)", "self.a(x[:, :5])", "randn(2, 5)", ""),
        ("w = nn.Parameter(torch.ones(11))", "x * self.w", "randn(2, 7, 11)", ""),
    ],
)
def test_the_input_fits_the_layers(layers, result, made, told):
    page = Page(model(layers, result))
    question = page.question("Shape of x")
    assert question.is_guess and question.note.rpartition("; ")[0] == told
    assert page.press()[1] == f"x = torch.{made}  # {question.note}"


def test_several_inputs_each_get_their_own():
    layers = "words = nn.Embedding(9, 4); fc = nn.Linear(5, 4)"
    result = "self.words(ids).sum(1) + self.fc(extra) * scale"
    lines = Page(model(layers, result, "ids, extra, mask, *, scale: float")).press()
    assert [line.partition("  #")[0] for line in lines[1:]] == [
        "ids = torch.randint(0, 9, (2, 7))",
        "extra = torch.randn(2, 5)",
        "mask = None",
        "out = model(ids, extra, mask, scale=0.1)",
    ]


@pytest.mark.parametrize(
    ("layer", "used", "made"),
    [
        ("nn.Linear(1, 3)", "t[:, None]", "randn(2)"),
        ("nn.Embedding(9, 3)", "t", "randint(0, 9, (2,))"),
    ],
)
def test_a_time_step_is_one_number_for_each_sample(layer, used, made):
    result = f"self.a(x) + self.b({used})[:, :, None, None]"
    lines = Page(model(f"a = nn.Conv2d(3, 3, 1); b = {layer}", result, "x, t")).press()
    assert lines[1].startswith("x = torch.randn(2, 3, 32, 32)")
    assert lines[2].startswith(f"t = torch.{made} ")


def test_inputs_that_are_joined_take_the_sizes_named_after_them():
    layer, joined = "fc = nn.Linear(state_dim + action_dim, 1)", "torch.cat([state, action], 1)"
    lines = Page(
        model(layer, f"self.fc({joined})", "state, action", "state_dim, action_dim")
    ).press()
    assert lines[-3].startswith("state = torch.randn(2, 16)")
    assert lines[-2].startswith("action = torch.randn(2, 4)")


def test_the_outermost_class_is_offered_with_its_config_and_the_others_can_be_chosen():
    page = Page(CONFIGURED)
    assert [*page.question("Model").options] == ["GPT", "Block"]
    assert not page.question("config").is_guess
    assert page.press()[0] == "model = GPT(config=GPTConfig())"
    page.run(CONFIGURED)
    page.type("Model", "Block")
    assert page.press()[1].startswith("x = torch.randn(2, 12)")


def test_a_function_that_builds_the_model_comes_before_its_class():
    page = Page(f"{MLP}def small():\n    return Net(3)\ndef large():\n    return Net(300)\n")
    assert [*page.question("Model").options] == ["small", "large", "Net"]
    assert page.press()[0] == "model = small()"


def test_the_codes_variables_are_used_and_not_overwritten():
    lines = Page(f"in_dim, x, model = 5, 1, 2\n{MLP}").press()
    assert (lines[0], lines[2]) == ("model_2 = Net(in_dim=in_dim)", "out = model_2(x_2)")


@pytest.mark.parametrize(
    "building",
    [
        "net = nn.Sequential(nn.Linear(5, 3))\nloss = nn.MSELoss()",
        f"{MLP}net = Net(5)\nprint(net)",
        f"{MLP}net = Net(5)\nnn.init.eye_(net.fc.weight)\nnet.fc.bias.data.copy_(-torch.ones(3))",
        model("fc = nn.Linear(5, 3); mask = torch.ones(3, 3).tril()", "self.fc(x)") + "net = Net()",
    ],
)
def test_only_the_input_of_a_built_model_is_asked_for(building):
    page = Page(building)
    assert [each.label for each in page.form.questions] == ["Shape of x"]
    assert page.press()[1:] == ["out = net(x)"]


def test_the_steps_that_built_it_can_still_be_seen():
    page = Page(f"{MLP}net = Net(5)\nnn.init.eye_(net.fc.weight);")
    assert page.session.explorer.details()["span"] is None
    page.session.do_advance(1)
    assert page.form is None and page.session.scene().blocks
    page.session.do_set({"ask": "yes"})
    assert page.form


@pytest.mark.parametrize(
    "ending",
    [
        "1 / 0",
        "x = torch.ones(2)",
        "print(np.ones(2))",
        "Net(2).fc.weight",
        "Net(2)(torch.ones(2))",
    ],
)
def test_a_run_that_fails_or_makes_tensors_has_no_form(ending):
    assert Page(MLP + ending).form is None


@pytest.mark.parametrize(
    "paste",
    [
        indent(MLP, "    "),
        f"```python\n{MLP}```\nWhy is the loss so high?",
        f"{MLP}RuntimeError: mat1 and mat2 shapes cannot be multiplied",
        ">>> " + MLP.rstrip().replace("\n\n", "\n").replace("\n", "\n... "),
        f"{MLP}# %%\n%%bash\nls",
    ],
)
def test_the_lines_are_run_whatever_form_the_paste_has(paste):
    assert Page(paste).press()[-1].strip() == "out = model(x)"


def test_the_shape_follows_an_argument_until_it_is_typed():
    page = Page(MLP)
    page.type("in_dim", "5")
    assert page.question("Shape of x").value == "2, 5"
    page.type("Shape of x", "4x3x6")
    page.type("in_dim", "2 * 3")
    page.type("act", "“tanh”")
    assert page.press()[:2] == ["model = Net(in_dim=2 * 3, act='tanh')", "x = torch.randn(4, 3, 6)"]


def test_a_chosen_type_is_used():
    page = Page(model("", "x * 2"))
    page.type("Shape of x", "3")
    page.type("Type of x", "int64")
    assert page.press()[1] == "x = torch.randint(0, 2, (3,))  # range guessed"


@pytest.mark.parametrize(
    ("label", "text", "cause"),
    [
        ("Shape of x", "2, B", "“B” is not a whole number"),
        ("Shape of x", "2, -1", "A size must be 1 or more, so -1 cannot be one."),
        ("Shape of x", "", "Type whole numbers"),
        ("in_dim", " ", "in_dim has no default, so it needs a value."),
        ("in_dim", "3); print(1", "is not a Python value"),
        ("act", "tanh", "The code does not define tanh."),
    ],
)
def test_a_mistake_is_named_and_kept(label, text, cause):
    page = Page(MLP)
    assert cause in page.type(label, text)["error"]
    question = page.question(label)
    assert question.value == text
    assert page.session.do_submit() == {"error": question.mistake, "field": question.name}


def test_an_argument_that_cannot_be_guessed_is_empty_until_it_is_typed():
    page = Page(model("inner = inner_part", "self.inner(x)", arguments="inner_part"))
    assert (page.question("inner_part").value, page.question("inner_part").mistake) == ("", "")
    assert "inner_part has no default" in page.session.do_submit()["error"]
    page.type("inner_part", "nn.Linear(5, 3)")
    assert page.press()[1].startswith("x = torch.randn(2, 5)")


@pytest.mark.parametrize(
    ("layers", "warning"),
    [
        ("a = nn.Linear(5, 4); b = nn.Linear(3, 2)", "the call fails on line 8"),
        ("a = nn.Linear(5)", "building it fails on line 4"),
    ],
)
def test_a_model_with_a_bug_says_so_and_can_still_be_run(layers, warning):
    page = Page(model(layers, "self.b(self.a(x))"))
    assert warning in page.session.scene().remarks[-1].text[0]
    assert page.form.edit


def test_a_forward_that_never_ends_is_given_up():
    assert Page(model("", "[0 for _ in range(10**9) for _ in range(10**9) if 0]")).form.edit


def test_answers_come_back_with_the_code_but_not_with_other_code():
    page = Page(MLP)
    page.type("in_dim", "5")
    page.press()
    page.run(f"{MLP}# Edited.")
    assert page.question("in_dim").value == "5"
    page.run(model("a = nn.GRU(in_dim, 3)", "self.a(x)", arguments="in_dim"))
    assert page.question("in_dim").value == "16"


def test_confined_code_stays_confined_while_it_is_tried(monkeypatch):
    calls = []
    monkeypatch.setattr("os.getlogin", lambda: calls.append(1) or 3)
    page = Page(MLP, trusted=False)
    assert "fc takes" in page.question("Shape of x").note
    page.type("in_dim", "__import__('os').getlogin()")
    assert page.session.do_submit()["untrusted"] and not calls
    page.run(MLP)
    assert not page.session.do_submit()["untrusted"] and calls


@pytest.mark.parametrize(
    "layers",
    [
        "add_module('a\\nprint(1)#', nn.Embedding(9, 3))",
        "a = nn.Embedding(9, 3); a.num_embeddings = 'print(1)'",
    ],
)
def test_a_layers_own_text_is_never_written_as_code(layers):
    lines = Page(model(layers, "next(self.children())(x)")).form.edit[2].split("\n")
    assert not any("print" in line.partition("#")[0] for line in lines)


def test_answers_are_no_settings_and_no_markup():
    page = Page(MLP)
    page.type("act", "'\"><img>'")
    frame = page.session.still_frame()
    assert "<img>" not in frame["controls"] + frame["readout"] + str(frame["settings"])
    with pytest.raises(TensorError, match="There is no setting"):
        Playground.from_settings({"code": MLP, "answers": "1"})


def test_a_notebooks_widgets_answer_too():
    page = Page(MLP)
    page.session.apply(next(specs_for(page.form, str)).action("5"))
    assert page.question("Shape of x").value == "2, 5"
