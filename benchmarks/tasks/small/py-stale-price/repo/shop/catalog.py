"""Prices in cents, by product."""

from shop.cache import Cache


class Catalog:
    def __init__(self, database):
        self.database = database
        self.cache = Cache()

    def price(self, product):
        return self.cache.get(product, self.database.get)

    def set_price(self, product, cents):
        self.database[product] = cents

    def remove(self, product):
        del self.database[product]
        self.cache.forget(product)
