"""The API's documentation describes every field, and its examples work."""

import pytest

from nsdash.api import api

SCHEMA = api.get_openapi_schema()
MODELS = SCHEMA["components"]["schemas"]
OPERATIONS = {f"{method} {path}": each for path, item in SCHEMA["paths"].items() for method, each in item.items()}


def test_every_operation_parameter_and_field_is_described():
    described = dict(OPERATIONS)
    for name, operation in OPERATIONS.items():
        described |= {f"{name} {each['name']}": each for each in operation["parameters"]}
    for model, definition in MODELS.items():
        described |= {f"{model}.{name}": each for name, each in definition.get("properties", {}).items()}
    assert len(described) > 250
    assert [name for name, each in described.items() if not each.get("description")] == []


@pytest.mark.parametrize("name", [name for name, each in OPERATIONS.items() if "requestBody" in each])
def test_each_example_body_is_accepted(fleet, as_token, name):
    fleet.set("mine", {})  # So that it can be released.
    body = OPERATIONS[name]["requestBody"]["content"]["application/json"]["schema"]
    [example] = MODELS[body.get("anyOf", [body])[0]["$ref"].rpartition("/")[2]]["examples"]
    path = name.split()[1].format(name="mine")
    assert as_token("operator").post(path, example, "application/json").status_code in (200, 202)
