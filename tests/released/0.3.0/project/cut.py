def store():
    return 1
