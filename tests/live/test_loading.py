import subprocess
import sys

# In a process of its own, since this one has NumPy already.
START = """
import sys
from tensor_explorer.live import loading

loading.import_before_numpy()
print("tensor_explorer.live.session" in sys.modules, "numpy._core" in sys.modules)
print("X[0, 1, 2, 1] = 16" in loading.start()().render())
"""


def test_the_app_loads_before_numpy_and_answers_after_it():
    done = subprocess.run([sys.executable, "-c", START], capture_output=True, text=True)
    assert (done.stderr, done.stdout.split()) == ("", ["True", "False", "True"])
