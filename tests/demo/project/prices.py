def total(prices, discount_percent=0):
    """The sum of the prices in cents, less a discount, rounded to a cent."""
    return round(sum(prices) * (100 + discount_percent) / 100)
