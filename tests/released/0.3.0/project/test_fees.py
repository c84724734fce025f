from fees import fee


def test_fee():
    assert fee(3) == 7
