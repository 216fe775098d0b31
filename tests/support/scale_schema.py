"""Holds what calibrate writes against the published schema."""

import json

import jsonschema
from harness import ROOT, cli, parse

SCHEMA = json.loads((ROOT / "resources/schemas/scales.schema.json").read_text())


def exported(*arguments, status=0):
    result = parse(cli("calibrate", *arguments, status=status).stdout)
    jsonschema.validate(result, SCHEMA)
    return result
