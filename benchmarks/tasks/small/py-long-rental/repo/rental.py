"""Bike rentals are billed for each hour begun."""

import math

CENTS_PER_HOUR = 300


def hours_billed(start, end):
    if end < start:
        raise ValueError("the rental ends before it starts")
    return math.ceil((end - start).seconds / 3600)


def charge(start, end):
    return hours_billed(start, end) * CENTS_PER_HOUR
