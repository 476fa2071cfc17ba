import json

import pytest

from tensor_explorer.core.errors import TensorError
from tensor_explorer.running.confinement.allow_list import is_plain
from tensor_explorer.running.notebooks import notebook_code
from tensor_explorer.running.runner import run


def notebook(*sources, **rest):
    cells = [{"cell_type": "code", "source": each, "execution_count": None} for each in sources]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Hi"}, *cells], **rest})


def test_only_code_cells_are_taken_and_they_stay_apart():
    text = notebook(["x = np.arange(2)\n", "x"], "", "x + 1")
    assert notebook_code(text) == "# In[ ]:\nx = np.arange(2)\nx\n\n# In[ ]:\nx + 1\n"


def test_pasted_json_runs_however_large_its_outputs():
    trace = run(notebook("!ls\nx = np.arange(2)\nx", "(1, 2)", metadata={"picture": "A" * 10**6}))
    assert (trace.stdout, trace.last_value) == ("array([0, 1])\n", (1, 2))


def test_the_allow_list_judges_the_cells_and_not_the_json():
    assert is_plain(notebook("np.ones(2)"))
    assert not is_plain('{"cells": [{"cell_type": "code", "source": "open(\'notes.txt\')"}]}')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a Jupyter notebook"),
        ("x = 1", "not a Jupyter notebook"),
        ("[1, 2]", "it has no cells"),
        (notebook("x")[:-9], "cut short or broken on line 1"),
        ('{"cells": [3]}', "not a list of cells"),
        ('{"cells": [{"source": "x"}]}', "no known type"),
        (notebook([1]), "holds no text"),
        (notebook(), "no code cells"),
        ('{"worksheets": []}', "old format"),
        (notebook("x <- 1", metadata={"kernelspec": {"language": "R"}}), "written in R"),
    ],
)
def test_a_file_that_cannot_be_used_gets_its_cause(text, cause):
    with pytest.raises(TensorError, match=cause):
        notebook_code(text)


def test_damaged_json_in_a_paste_is_called_a_damaged_notebook():
    assert run(notebook("x")[:-9]).error.message.startswith("This notebook is damaged")


def test_a_dictionary_with_cells_is_python():
    assert run('{"cells": 3}').last_value == {"cells": 3}
