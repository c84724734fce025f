def half(n):
    part = n // 2
    return part
