"""The groups of `Step.operation` names that both the notes on errors and the analysis test for."""

RESHAPES = {"reshape", "reshape_as", "view", "view_as"}
FLATTENS = {"flatten", "ravel"}
