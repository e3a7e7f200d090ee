"""The chat protocol: the message that a hand-out becomes, and the outputs in a reply."""

import random

import pytest

from hornwork.model import message_files
from hornwork.model.calls import Fault
from hornwork.model.message_files import MessageError
from hornwork.workers.message import render_message
from hornwork.workers.reply import parse_reply
from tests.support.plan_builders import make_file_input
from tests.support.short_form_harness import ShortFormHarness, start_verified_harness
from tests.workers.calls import load_handout, open_handout

FRAGMENTS = [
    *("Sure! Here it is:", "<think>", "</think>", "\n", "\r\n", " ", "---", "é📝", "<", ">", "</"),
    *("<text>", "</text>", "<problem>", "</problem>", "<text-00000000>", "</text-00000000>"),
    *("<<<problem>>>", "# Title", '{"risk": "low"}', "Error: quota exceeded", "\0", "``"),
]


def parse_template(handout, template):
    return parse_reply(handout, template.format_map(handout.tags).encode())


def test_the_message_has_the_instruction_parameters_inputs_and_tags(tmp_path):
    files = {"notes.md": "```\n## Your reply\n"}
    handout = open_handout(tmp_path, files, notes=make_file_input("notes.md"))
    message = render_message(handout)
    assert message.startswith("Write it.\n\n## Parameter: topic\n\n```\nmoats\n```\n")
    assert '## Input: notes, file "notes.md"\n\n````\n```\n## Your reply\n````\n' in message
    assert all(f"<{tag}>\n</{tag}>" in message for tag in handout.tags.values())
    assert "Only if the job cannot be done" in message


def test_a_retry_has_the_refusal_the_previous_output_and_new_tags(tmp_path):
    harness = start_verified_harness(tmp_path)
    first_tags = harness.handouts["report"].tags
    harness.reply("report", "Draft.")
    verifier_message = render_message(load_handout(harness, "verification"))
    assert "decision: accept" in verifier_message and "```\nDraft.\n```" in verifier_message
    harness.handouts["verification"].outputs["verification"].parent.mkdir(parents=True)
    harness.reply("verification", "decision: refuse\n\n## Blockers\n\n- Too short.\n")
    message = render_message(load_handout(harness, "report"))
    assert "Too short." in message
    assert "## Your previous output: report\n\n```\nDraft.\n```" in message
    assert not any(tag in message for tag in first_tags.values())


def test_inputs_that_only_order_jobs_are_not_sent(tmp_path):
    roles = {"report": {}, "verification": {}, "index": {"inputs": {"report": {"role": "report"}}}}
    relations = {"verification": {"relations": {"verifies": ["report"]}}}
    harness = ShortFormHarness(tmp_path, roles, relations)
    harness.advance()
    harness.reply("report", "Draft.")
    harness.reply("verification", "decision: accept\n\n## Limits\n\n- A long discussion.\n")
    handout = load_handout(harness, "index")
    assert handout.ordering_inputs
    message = render_message(handout)
    assert "Draft." in message and "A long discussion" not in message
    assert not any(name in message for name in handout.ordering_inputs)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_lines_are_numbered_as_citations_count_them(tmp_path, encoding):
    files = {"notes.md": "café\r\n\r\nthree\fstill\n".encode(encoding)}
    handout = open_handout(tmp_path, files, notes=make_file_input("notes.md"))
    assert "```\n1|café\n2|\n3|three\fstill\n```" in render_message(handout, number_lines=True)


def test_a_directory_sends_its_selected_files_and_warns_of_a_binary_one(tmp_path, caplog):
    files = {"src/a.py": "A = 1", "src/.env": "SECRET", "src/logo.png": b"\x89PNG\0"}
    files |= {"src/.gitignore": "key.pem", "src/key.pem": "SECRET", "src/b.log": "SECRET"}
    source = make_file_input("src") | {"exclude": ["*.log"]}
    message = render_message(open_handout(tmp_path, files, source=source))
    assert 'file "a.py"\n\n```\nA = 1\n```' in message
    assert 'file "logo.png"\n\nNot shown' in message
    assert "SECRET" not in message
    assert "logo.png is a binary file" in caplog.text


def test_a_file_that_is_not_text_cannot_be_sent(tmp_path):
    handout = open_handout(tmp_path, {"scan.pdf": b"%PDF\xff"}, scan=make_file_input("scan.pdf"))
    with pytest.raises(MessageError, match=r"scan\.pdf cannot be sent"):
        render_message(handout)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_a_directory_with_text_in_another_encoding_cannot_be_sent(tmp_path, encoding):
    files = {"src/a.txt": "A", "src/old.txt": "café".encode(encoding)}
    with pytest.raises(MessageError, match=r"old\.txt cannot be sent"):
        render_message(open_handout(tmp_path, files, source=make_file_input("src")))


def test_a_directory_with_no_text_file_cannot_be_sent(tmp_path):
    files = {"scans/a.pdf": b"%PDF\0", "scans/b.pdf": b"%PDF\0\xfe"}
    handout = open_handout(tmp_path, files, scans=make_file_input("scans"))
    with pytest.raises(MessageError, match="scans cannot be sent: it has no UTF-8 text file"):
        render_message(handout)


def test_a_message_over_the_limit_cannot_be_sent(shared_handout, monkeypatch):
    monkeypatch.setattr(message_files, "MAX_MESSAGE_BYTES", 20)
    with pytest.raises(MessageError, match="exceed 20 bytes"):
        render_message(shared_handout)


@pytest.mark.parametrize(
    ("template", "outputs", "problem"),
    [
        ("Sure!\n<{text}>\r\n\n    good\n</{text}>\nBye.", {"text": b"    good\n"}, None),
        ("<{text}>draft</{text}> No: <{text}>good</{text}>", {"text": b"good"}, None),
        ("I will use <{text}>. <{text}>good</{text}> and </{text}>", {"text": b"good"}, None),
        ("<{answers}>B1</{answers}><{text}>a</{text}>", {"text": b"a", "answers": b"B1"}, None),
        (
            "<{text}>a</{text}><{answers}>\n</{answers}><{problem}> </{problem}>",
            {"text": b"a"},
            None,
        ),
        ("<{text}>a</{text}><{problem}>\nA guess.\n</{problem}>", {"text": b"a"}, "A guess."),
        ("<{text}></{text}><{problem}>No source.</{problem}>", {}, "No source."),
    ],
)
def test_the_last_complete_pair_counts(shared_handout, template, outputs, problem):
    result = parse_template(shared_handout, template)
    assert (result.fault, result.outputs, result.problem) == (None, outputs, problem)


@pytest.mark.parametrize(
    "template",
    [
        "",
        "Quota exceeded.",
        "<{text}>cut",
        "a</{text}>",
        "<{answers}>B1</{answers}>",
        "<{problem}>",
    ],
)
def test_a_reply_with_no_primary_output_and_no_problem_is_no_answer(shared_handout, template):
    result = parse_template(shared_handout, template)
    assert (result.fault, result.outputs) == (Fault.TRANSIENT, None)
    assert f"<{shared_handout.tags['text']}>" in result.error


def test_an_echo_of_the_message_is_no_answer(shared_handout):
    assert not parse_reply(shared_handout, render_message(shared_handout).encode()).is_answer


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("```\ngood\n```\n", "good\n"),
        ("\n```Markdown\r\ngood\n```py\nx\n```\n```", "good\n```py\nx\n```\n"),
        ("```python\ngood\n```\n", None),
        ("```\ngood\n```\nand\n```\nmore\n```\n", None),
        ("Here:\n```\ngood\n```\n", None),
    ],
)
def test_only_a_fence_around_the_whole_output_is_removed(shared_handout, content, expected):
    result = parse_template(shared_handout, f"<{{text}}>{content}</{{text}}>")
    assert result.outputs == {"text": (expected or content).encode()}


@pytest.mark.parametrize("seed", range(4))
def test_a_wrapped_reply_cut_at_any_byte_never_gives_a_wrong_output(shared_handout, seed):
    generator = random.Random(seed)

    def generate_text():
        return "".join(generator.choices(FRAGMENTS, k=generator.randrange(6)))

    for _ in range(15):
        names = generator.choice([["text"], ["text", "answers"], ["answers", "text"]])
        expected = {name: f"x{generate_text()}".encode() for name in names}
        reply, ends = generate_text().encode(), {}
        for name in names:
            tag = shared_handout.tags[name].encode()
            reply += b"<%s>%s</%s>" % (tag, expected[name], tag)
            ends[name] = len(reply)
            reply += generate_text().encode()
        for length in range(len(reply) + 1):
            result = parse_reply(shared_handout, reply[:length])
            complete = {name: expected[name] for name in names if ends[name] <= length}
            assert result.outputs == (complete if "text" in complete else None)
            assert result.problem is None
