# needs: jinja2
"""Fill a template that inherits from another, with filters and escaping."""

from jinja2 import DictLoader, Environment

TEMPLATES = {
    "page": "<h1>{{ title }}</h1>\n{% block body %}{% endblock %}",
    "report": """{% extends "page" %}{% block body %}
{% for crop in crops | sort(attribute="kilos", reverse=true) %}
<p>{{ loop.index }}. {{ crop.name | title }}: {{ crop.kilos }}</p>
{% endfor %}
<p>Total: {{ crops | sum(attribute="kilos") }}</p>{% endblock %}""",
}
environment = Environment(loader=DictLoader(TEMPLATES), autoescape=True, trim_blocks=True)
crops = [{"name": "kale", "kilos": 3}, {"name": "leek", "kilos": 5}]
print(environment.get_template("report").render(title="Beds <1 & 2>", crops=crops))
