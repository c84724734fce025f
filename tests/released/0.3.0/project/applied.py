import math


def area(width, height):
    size = width * height
    return math.ceil(size)
