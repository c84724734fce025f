"""Small projects and edits that many tests share."""

from tests.endpoint import replacing

DOUBLE = "def double(x):\n    result = x * 2\n    return result\n"

TEST = "from calc import double\n\ndef test_double():\n    assert double(2) == 4\n"

UNITTEST = """
    import unittest
    from calc import double

    class Double(unittest.TestCase):
        def test_two(self):
            self.assertEqual(double(2), 4)
"""

BREAKS, KEEPS = replacing("x * 2", "x * 3"), replacing("x * 2", "2 * x")
# tsc spends seconds on the declarations of the DOM, and of every package in node_modules/@types.
LEAN_TSC = {"strict": True, "skipLibCheck": True, "lib": ["es2022"], "types": []}
ADD = "export function add(a: number, b: number) {\n  const sum = a + b;\n  return sum;\n}\n"

DJANGO = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ["DJANGO_SETTINGS_MODULE"] = "site_settings"
        execute_from_command_line(sys.argv)
    """,
    "site_settings.py": """
        SECRET_KEY, ROOT_URLCONF, INSTALLED_APPS = "x", "shop.urls", ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
    """,
    "shop/__init__.py": "",
    "shop/calc.py": DOUBLE,
    "shop/urls.py": """
        from django import http, urls
        from shop.calc import double
        urlpatterns = [urls.path("", lambda request: http.HttpResponse(str(double(2))))]
    """,
    "shop/tests/__init__.py": "",
    "shop/tests/test_page.py": """
        from django.test import TestCase
        class Page(TestCase):
            def test_it(self):
                self.assertContains(self.client.get("/"), "4")
    """,
    "shop/tests/test_other.py": "from django.test import TestCase\nclass Other(TestCase):\n    def test_it(self): pass\n",
}


def attempt(project, model, target, old, new, **options):
    model.will(replacing(old, new))
    return project.fix(target, rounds=1, yes=True, **options)


def refuses_then_accepts(project, model, target="calc.py::double", evidence="tested", **options):
    model.will(BREAKS, KEEPS)
    result = project.fix(target, **options)
    assert (result.status, result.rounds, result.evidence) == ("applied", 2, evidence), result
    return result
