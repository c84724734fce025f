"""A small project with a fault in `started_hours`, for the tests of finding and fixing one."""

RIGHT = """def started_hours(minutes):
    hours = minutes // 60
    if minutes % 60:
        hours += 1
    return hours
"""
WRONG = RIGHT.replace("minutes % 60:", "minutes % 60 > 5:")
FEE = "def storage_fee(minutes):\n    return RATES['locker'] * started_hours(minutes)\n"
LABEL = "def label(name):\n    return name.strip().lower()\n"
GREEN = "def test_two_hours():\n    assert bill(120) == 'EUR 6'\n"
RED = "def test_a_minute_more():\n    assert bill(121) == 'EUR 9'\n"
RED_ID = "tests/test_bill.py::test_a_minute_more"
REPORT = "The bill for 121 minutes in a locker is EUR 6. A started hour counts in full, so it should be EUR 9."

PARCELS = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
    "src/parcels/__init__.py": "",
    "src/parcels/clock.py": f"def in_days(minutes):\n    return minutes / 1440\n\n\n{WRONG}",
    "src/parcels/fees.py": f"from parcels.clock import started_hours\n\nRATES = {{'locker': 3, 'shelf': 1}}\n\n\n{FEE}",
    "src/parcels/bill.py": (
        "from parcels.fees import storage_fee\n\n\ndef bill(minutes):\n    return f'EUR {storage_fee(minutes)}'\n"
    ),
    "src/parcels/labels.py": LABEL,
    "tests/test_bill.py": f"from parcels.bill import bill\n\n\n{GREEN}",
}


def with_test(project, test, path="tests/test_bill.py"):
    project.write(path, f"{project.read(path)}\n\n{test}")
