"""Rewrites a program so that it logs each line's shape and variables, in each call and turn.

The log owes nothing to the recorder, so it is the truth for what a trace shows beside the code.
"""

import ast

_START = """
import collections, contextlib
LOG, VARIABLES, COUNTS, STACK = [], [], collections.Counter(), []

@contextlib.contextmanager
def entered(scope):
    COUNTS[scope] += 1
    STACK.append((scope, COUNTS[scope]))
    yield
    STACK.pop()

def logged(line, value, variables):
    own = getattr(variables.get("self"), "__dict__", {})
    numbers = [{k: v for k, v in each.items() if type(v) is int} for each in (variables, own)]
    VARIABLES.append((line, numbers, dict(STACK)))
    if hasattr(value, "shape"):
        LOG.append((line, tuple(value.shape), dict(STACK)))
    return value
"""


class _Logging(ast.NodeTransformer):
    def __init__(self):
        self.lines = set()

    def visit_FunctionDef(self, node):
        self.generic_visit(node)
        entering = ast.parse(f"entered({node.lineno, node.col_offset})", mode="eval").body
        node.body = [ast.With([ast.withitem(entering)], node.body, lineno=node.lineno)]
        return node

    visit_For = visit_While = visit_FunctionDef

    def visit_Return(self, node):
        is_plain = not any(isinstance(each, ast.Tuple) for each in getattr(node, "targets", ()))
        if node.value and is_plain and node.lineno == node.end_lineno:
            self.lines.add(node.lineno)
            variables = ast.parse("{**globals(), **locals()}", mode="eval").body
            arguments = [ast.Constant(node.lineno), node.value, variables]
            node.value = ast.Call(ast.Name("logged"), arguments, [])
        return node

    visit_Assign = visit_AugAssign = visit_Return


def logging(code):
    """The program that leaves a `LOG` and its `VARIABLES`, and the lines that it watches."""
    rewriter = _Logging()
    return _START + ast.unparse(rewriter.visit(ast.parse(code))), rewriter.lines


def possible(log, line, step):
    """What a line logged within the innermost call or turn around a step in which it ever runs."""
    entries = [(entry, stack) for number, entry, stack in log if number == line]
    for scope in reversed(step.place.scopes):
        if within := [(entry, stack) for entry, stack in entries if scope.start in stack]:
            count = step.iterations[scope.start]
            return [entry for entry, stack in within if stack[scope.start] == count]
    return [entry for entry, _ in entries]
