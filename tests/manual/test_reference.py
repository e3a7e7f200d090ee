"""The reference pages against the real commands, exports and results."""

import dataclasses
import inspect
import re

import pytest

import hornwork
from hornwork.cli.main import _build_application
from hornwork.model.formatting import STATE_LABELS
from tests.manual.pages import find_code_words, read_page, read_section

APPLICATION = _build_application([])
COMMANDS = APPLICATION.commands
SHARED = {"--json", "--wait", "--library"}
CALLS = [name for name in hornwork.__all__ if inspect.isfunction(getattr(hornwork, name))]


def list_options(command):
    return {each for parameter in command.params for each in parameter.opts if each[0] == "-"}


def test_the_overview_links_every_command():
    linked = re.findall(r"\[`([\w-]+)`\]\(#\1\)", read_section("commands", "Commands"))
    assert sorted(linked) == sorted(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_the_options_of_its_section_and_no_others(name):
    text = read_section("commands", name)
    usage = re.findall(rf"`hornwork {name}\b[^`]*`", text)
    first_cells = re.findall(r"(?m)^\| (.*?) \|", text)
    assert usage
    listed = {word for word in find_code_words(" ".join(usage + first_cells)) if word[0] == "-"}
    assert listed == list_options(COMMANDS[name]) - SHARED


@pytest.mark.parametrize("option", sorted(SHARED))
def test_a_shared_option_is_on_all_but_the_commands_named(option):
    row = re.search(
        rf"(?m)^\| `{option}.*? \| (.*?) \|", read_section("commands", "Shared options")
    )
    without = {name for name, command in COMMANDS.items() if option not in list_options(command)}
    assert find_code_words(row[1]) == without


def test_the_options_of_hornwork_itself_are_listed():
    text = read_section("commands", "Commands") + read_section("commands", "Completion and colour")
    assert list_options(APPLICATION) - find_code_words(text) == set()


def test_every_exported_name_is_listed():
    assert set(hornwork.__all__) - find_code_words(read_page("python")) == set()


@pytest.mark.parametrize("name", CALLS)
def test_a_call_is_listed_with_its_signature(name):
    def describe_parameters(function):
        parameters = inspect.signature(function).parameters.values()
        return [
            (p.name, p.kind, p.default) for p in parameters if p.name not in ("wait", "library")
        ]

    listed = re.search(rf"`{name}\((.*?)\)`", read_page("python"))[1]
    assert describe_parameters(eval(f"lambda {listed}: None")) == describe_parameters(
        getattr(hornwork, name)
    )


@pytest.mark.parametrize(
    ("name", "page_name", "title"),
    [
        ("RunStatus", "commands", "advance"),
        ("Inspection", "commands", "status"),
        ("Handout", "commands", "Hand-out"),
        ("Stop", "commands", "Stop"),
        ("JudgmentReport", "commands", "Judgment"),
        ("Answers", "commands", "query"),
        ("Explanation", "explanations", "As JSON"),
        ("Step", "explanations", "As JSON"),
        ("Remedy", "explanations", "As JSON"),
        ("Preview", "explanations", "Preview"),
        ("Forecast", "explanations", "Preview"),
    ],
)
def test_every_field_of_a_result_is_listed(name, page_name, title):
    fields = {each.name for each in dataclasses.fields(getattr(hornwork, name))}
    assert fields - find_code_words(read_section(page_name, title)) == set()


def test_the_python_page_lists_the_fields_of_each_dataclass_in_its_row():
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| (.*) \|$", read_section("python", "Results")))
    for name in hornwork.__all__:
        if dataclasses.is_dataclass(result_class := getattr(hornwork, name)):
            fields = {field.name for field in dataclasses.fields(result_class)}
            assert fields - find_code_words(rows[name]) == set(), name


def test_errors_have_the_bases_and_exit_codes_listed():
    rows = re.findall(r"(?m)^\| `(\w+)` \|(.*?)\|.*\| (\d) \|$", read_section("python", "Errors"))
    assert rows
    for name, bases, code in rows:
        error = getattr(hornwork, name)
        assert error.exit_code == int(code)
        assert find_code_words(bases) <= {each.__name__ for each in error.__mro__}


def test_every_state_is_listed_with_its_words():
    rows = re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", read_section("explanations", "A job"))
    assert dict(rows) == STATE_LABELS
