"""Turns the output of test runners, compilers and scripts into the few lines that matter."""
