def first():
    x = 1
    return x


def second():
    x = 0
    return x
