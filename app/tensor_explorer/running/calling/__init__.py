"""Works out how to build and call a model that a snippet defines and never calls."""
