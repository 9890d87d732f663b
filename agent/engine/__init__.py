"""The ReAct loop and what surrounds it: scheduling, approvals, budgets and verification."""
