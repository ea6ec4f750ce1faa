"""Reading the report's files as a pipeline would."""

import json
from pathlib import Path

import junitparser
from jsonschema import Draft202012Validator

SCHEMA = json.loads((Path(__file__).resolve().parents[2] / "docs/report.schema.json").read_text())


def validated(document):
    Draft202012Validator(SCHEMA).validate(document)
    return document


def junit(xml):
    """By suite and case: failure, skipped or passed."""
    return {
        suite.name: {case.name: type(case.result[0]).__name__.lower() if case.result else "passed" for case in suite}
        for suite in junitparser.JUnitXml.fromstring(xml.encode())
    }
