"""Splits a list into numbered pages."""


def page_count(total, per_page):
    if per_page < 1:
        raise ValueError("per_page must be at least 1")
    return total // per_page


def page(items, number, per_page):
    """The items on a page. Pages are numbered from 1."""
    if not 1 <= number <= page_count(len(items), per_page):
        return []
    start = (number - 1) * per_page
    return items[start : start + per_page]
