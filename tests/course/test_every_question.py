"""Every question that a built-in exercise can pose has true advice, and can be answered alone."""

import re
from itertools import takewhile

import numpy as np
import pytest

from tensor_explorer.course.collisions import MAX_QUESTIONS, collision_warnings
from tensor_explorer.course.judging import answers, verdicts
from tensor_explorer.course.model import Exercise
from tensor_explorer.course.questions import all_variants, fill_in, make_question, seeded_variant
from tensor_explorer.course.verify import hint_warnings
from tensor_explorer.explorers import open_explorer
from tests.course.figures import course
from tests.course.test_text_and_pictures import asked, blocks, parts, prose, steps, text
from tests.sweeps import swept

EXERCISES = {
    f"{address.partition('#')[0]}/{exercise.id}": (address, exercise)
    for address in steps()
    for exercise in parts(address, Exercise)
}
SLUGS = ["convolution", *(slug for slug in course() if slug != "convolution")]


def every_question(exercise):
    return [fill_in(exercise, variant) for variant in all_variants(exercise, MAX_QUESTIONS)]


def test_the_variants_are_those_that_the_seeds_reach():
    vary = "n = pick(9, (1, 2, 3))\ni = pick(8, range(n))\nif i == 2: pick('a', 'bc')"
    exercise = Exercise("e", "predict", 1, "", vary=vary)
    listed = [tuple(variant.picked) for variant in all_variants(exercise, 10)]
    assert listed == [(9, 8), (1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (3, 2, "b"), (3, 2, "c")]
    assert {tuple(seeded_variant(exercise, seed).picked) for seed in range(200)} == {*listed}
    assert all_variants(exercise, 6) is None


@swept("slug", SLUGS)
def test_no_two_answers_of_a_question_have_one_value(slug):
    assert [*map(str, collision_warnings(course()[slug]))] == []


@swept("slug", [slug for slug in SLUGS if slug != "puzzles"])
def test_each_known_mistake_can_be_typed_and_gets_its_own_advice(slug):
    typed = [each for each in course()[slug].exercises if each.kind == "predict"]
    for posed in (posed for each in typed for posed in every_question(each)[:12]):
        for value, advice in verdicts.known_mistakes(posed):
            if value is not None:
                answer = answers.format_answer(answers.to_python_value(value))
                assert verdicts.judge(posed, answer) == (False, advice), (posed.id, answer)


def test_no_hint_recommends_what_is_ruled_out():
    assert [str(each) for lesson in course().values() for each in hint_warnings(lesson)] == []


def test_counting_the_padding_once_is_told_so_in_every_question():
    _, exercise = EXERCISES["convolution/size"]
    for variant in all_variants(exercise, MAX_QUESTIONS):
        [(rows, kernel, stride, padding)] = variant.picked
        once = (rows + padding - kernel) // stride + 1
        verdict = verdicts.judge(fill_in(exercise, variant), str(once))
        assert verdict.correct is False
        assert "twice" in verdict.html


NUMBER_WORDS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "eight": 8, "nine": 9}
NOT_A_SIZE = {
    "attention/outer": {"2"},  # The two vectors.
    "debugging/lost-write": {"0"},  # Row 0, where the column changes.
    "gradients/weighted": {"0"},  # x[0].
}


def values_in(words):
    """The numbers and einsum patterns in a text."""
    words = re.sub(rf"\b({'|'.join(NUMBER_WORDS)})\b", lambda m: str(NUMBER_WORDS[m[1]]), words)
    return {*re.findall(r"\d+|(?<=>)[a-z]+", words)}


@pytest.mark.parametrize("name", [name for name, (_, x) in EXERCISES.items() if x.explorer])
def test_a_steps_text_states_no_value_that_its_exercise_changes_in_the_picture(name):
    address, exercise = EXERCISES[name]
    drawn = " ".join([*exercise.settings.values(), exercise.starter])
    changed = set()
    for placeholder in re.findall(r"\{\{.+?\}\}", drawn):
        probe = Exercise("e", "predict", 1, "", vary=exercise.vary, setup=f">{placeholder}")
        first, *later = (posed.setup for posed in every_question(probe))
        changed |= values_in(first) if {*later} != {first} else set()
    assert changed & values_in(text(prose(address))) == NOT_A_SIZE.get(name, set())


def test_the_strides_of_windows_are_asked_of_another_tensor_than_the_drawn_one():
    for seed in range(4):
        posed = asked("convolution#unfold", seed)
        assert not re.search(r"\b(X|windows)</code>", posed.ask + posed.hint + posed.why)


def shown_alone(name):
    """The first question, and the titles of the tensors in its picture."""
    address, exercise = EXERCISES[name]
    posed = make_question(exercise, 0)
    start = posed if posed.explorer else steps()[address].setup
    titles = [block.title for block in blocks(open_explorer(start.explorer, start.settings))]
    return posed, " ".join(titles)


@pytest.mark.parametrize("name", EXERCISES)
def test_a_question_names_only_tensors_that_it_shows_or_introduces(name):
    posed, titles = shown_alone(name)
    code = " ".join(map(text, re.findall("<code>(.*?)</code>", posed.ask)))
    used = {*re.findall(r"(?<![\w.\"])([A-Za-z]\w*)[.\[]", code)} - {"torch", "np", "nn", "F"}
    introduced = re.findall(r"(\w+) (?:=|is|has) ", text(posed.ask))
    known = re.findall(r"\w+", " ".join([titles, posed.setup, posed.starter, *introduced]))
    assert used - {*known} == set()


@pytest.mark.parametrize("name", EXERCISES)
def test_a_question_does_not_point_to_text_that_an_embed_leaves_out(name):
    posed, _ = shown_alone(name)
    said = text(posed.ask + posed.hint + posed.why)
    assert not re.search(r"(next|last|first|second) step|[Yy]ou (have )?met|that batch", said)


@pytest.mark.parametrize(
    ("name", "needed"),
    {
        "shapes/batch-bytes": "(32, 224, 224, 3)",
        "strides/slice-offset": "3×4",
        "broadcasting/video-bytes": "float32",
        "debugging/head-values": "two heads",
        "debugging/first-patch": "2 × 2",
        "gradients/bias": "G is the gradient of y",
        "gradients/summed": "G is the gradient of y",
        "gradients/matmul": "G is the gradient of Y",
        "gradients/detach": "d = x.detach()",
        "puzzles/pool": "2 × 2",
    }.items(),
)
def test_a_question_states_what_its_picture_does_not(name, needed):
    assert all(needed in text(posed.ask) for posed in every_question(EXERCISES[name][1]))


@pytest.mark.parametrize(
    "address", [address for address, step in steps().items() if "tensors" in step.setup.settings]
)
def test_hidden_code_links_no_two_inputs_of_a_picture(address):
    setup = steps()[address].setup
    explorer = open_explorer(setup.explorer, setup.settings)
    inputs = [*takewhile(lambda spec: spec.before not in ("→", "=", "|"), explorer.tensors)]
    drawn = blocks(explorer)[: len(inputs)]
    linked = set()
    for block in drawn if len(drawn) > 1 else []:
        for index in np.ndindex(block.shape):
            explorer.pick(block.key, index)
            marked = (x for x in blocks(explorer)[: len(inputs)] if x.selected or x.related)
            linked |= {x.title for x in marked} - {block.title}
    told = {  # The text says how these are linked.
        "gradients#accumulate": {"x", "x.grad"},
        "gradients#detach": {"x", "d"},
        "gradients#practice-loop": {"goal", "w", "w.grad"},
    }
    assert linked == told.get(address, set())
