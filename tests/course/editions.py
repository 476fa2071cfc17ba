"""Random edits of a lesson whose exercises have no ids, and many of which have the same answer."""

from dataclasses import dataclass, replace
from itertools import count

_numbers = count()


@dataclass(frozen=True)
class Draft:
    """An exercise. Its question ends in `(number)`, by which the tests know it on a page."""

    number: int
    is_choice: bool
    step: int
    wording: int = 0
    spelling: int = 0
    hint: int = 0
    has_id: bool = False

    def __str__(self):
        lines = [f"ask: Wording {self.wording} ({self.number})", f"hint: Hint {self.hint}"]
        lines += [f"id: own-{self.number}"] * self.has_id
        if self.is_choice:
            lines += ["kind: choice", f"right: A view{'!' * self.spelling}", "wrong: A copy => No."]
        else:
            lines.append(f"answer: 2{' + 0' * self.spelling}")
        return "```exercise\n{}\n```\n\n".format("\n".join(lines))


def lesson_text(drafts):
    steps = [
        f"## Step {step}\n\n```explorer playground\ncode: 1\n```\n\n"
        + "".join(str(draft) for draft in drafts if draft.step == step)
        for step in range(2)
    ]
    return "# A\n\n" + "".join(steps)


def new_draft(chance):
    return Draft(next(_numbers), chance.random() < 0.6, chance.randrange(2))


def edited(drafts, chance):
    """The lesson after one edit, and the number of the exercise that was edited."""
    drafts, place = list(drafts), chance.randrange(len(drafts))
    old = drafts[place]
    edit = chance.choice(["add", "add", "remove", "move", "wording", "spelling", "hint", "id"])
    if edit == "add" or len(drafts) < 3:
        drafts.insert(place, old := new_draft(chance))
    elif edit == "remove":
        del drafts[place]
    elif edit == "move":
        del drafts[place]
        drafts.insert(chance.randrange(len(drafts)), replace(old, step=chance.randrange(2)))
    elif edit == "id":
        drafts[place] = replace(old, has_id=True)
    else:
        drafts[place] = replace(old, **{edit: getattr(old, edit) + 1})
    return sorted(drafts, key=lambda draft: draft.step), old.number
