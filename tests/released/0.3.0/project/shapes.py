SIDES = 6


class Box:
    size = 2
    depth = 1
    width = 1


def empty():
    return Box()
