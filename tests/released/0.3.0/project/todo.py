def later():
    x = 0  # TODO
    y = 0
    return x + y
