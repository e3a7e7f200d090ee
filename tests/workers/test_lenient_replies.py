"""Tag pairs that a chat model writes without meaning an output or a problem."""

import pytest

from hornwork.workers.reply import parse_reply
from tests.workers.calls import open_handout


def parse_template(handout, template):
    return parse_reply(handout, template.format_map(handout.tags).encode())


@pytest.mark.parametrize("mention", [" and ", "` and `", "...", " … "])
def test_a_mention_of_the_tags_does_not_replace_the_output(tmp_path, mention):
    handout = open_handout(tmp_path)
    sign_off = f"It is between <{{text}}>{mention}</{{text}}>, as requested."
    result = parse_template(handout, "<{text}>Salt and pepper</{text}>" + sign_off)
    assert result.outputs == {"text": b"Salt and pepper"}
    assert not parse_template(handout, sign_off).is_answer


@pytest.mark.parametrize("placeholder", ["None.", "\nN/A\n", "**(none)**", "No problems"])
def test_a_placeholder_is_no_problem(tmp_path, placeholder):
    handout = open_handout(tmp_path)
    problem = f"<{{problem}}>{placeholder}</{{problem}}>"
    result = parse_template(handout, "<{text}>Good</{text}>" + problem)
    assert (result.outputs, result.problem) == ({"text": b"Good"}, None)
    assert not parse_template(handout, problem).is_answer


def test_a_problem_that_starts_with_none_is_kept(tmp_path):
    reply = "<{text}>Guess</{text}><{problem}>None of the notes is legible.</{problem}>"
    assert parse_template(open_handout(tmp_path), reply).problem == "None of the notes is legible."
