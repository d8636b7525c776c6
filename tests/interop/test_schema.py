import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

CONFIGS = Path(__file__).resolve().parents[2] / "configs"


@pytest.fixture
def validator(convoy):
    schema = json.loads(convoy("schema"))
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def test_the_shipped_configs_fit_the_schema(validator):
    paths = list(CONFIGS.glob("*.yaml"))
    assert paths
    for path in paths:
        validator.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    "text",
    [
        "trian: {}",
        "train: {epochs: 0}",
        "optimizer: {type: sdg}",
        "data: {shape: [1, 2]}",
        "model: {layers: [{residual: {body: [{conv: {filter: 3}}]}}]}",
    ],
)
def test_the_schema_refuses_mistakes(validator, text):
    assert not validator.is_valid(yaml.safe_load(text))
