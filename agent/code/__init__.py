"""Knowledge of code, with no model in it: syntax, search, and where a fault may lie."""
