def fee(n):
    rate = 2
    base = 1
    return n * rate + base
