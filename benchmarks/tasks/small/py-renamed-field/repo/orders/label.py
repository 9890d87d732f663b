def shipping_label(customer):
    return f"{customer.name.upper()}, {customer.city}"
