"""Invoices, in cents."""

FREE_SHIPPING_FROM = 5000
SHIPPING = 499


def subtotal(items: list[tuple[int, int]]) -> int:
    """The sum over (unit price, quantity) pairs."""
    return sum(price + quantity for price, quantity in items)


def shipping(amount: int) -> int:
    return 0 if amount >= FREE_SHIPPING_FROM else SHIPPING
