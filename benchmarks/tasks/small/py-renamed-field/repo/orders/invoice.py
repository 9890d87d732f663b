def invoice_line(customer, cents):
    return f"{customer.name} owes ${cents / 100:.2f}"
