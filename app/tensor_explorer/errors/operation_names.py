"""Sets of operation names (`Step.operation`) that the error messages and the analysis share."""

RESHAPES = {"reshape", "reshape_as", "view", "view_as"}
FLATTENS = {"flatten", "ravel"}
