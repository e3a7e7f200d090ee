"""The plans of `features`. Each directory also has `replies/JOB`, the output of each model job."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

_SECTION = """## Chapter {number}

The parser reads each *token* once, and keeps the `offset` of the last one that it has accepted. It
reports the first error, and then skips to the next statement. See [the grammar](https://example.org/g).

- The lexer is generated from a table, so a change to the grammar needs no change to its code.
- Recovery stops at a closing bracket, which bounds the number of errors that one mistake gives.

```python
# Not a heading.
offset = parse(tokens, offset)
```

"""
_RECORD_SCHEMA = {
    "type": "object",
    "required": ["vendor", "total", "lines"],
    "additionalProperties": False,
    "properties": {
        "vendor": {"type": "string", "minLength": 1},
        "total": {"type": "number", "minimum": 0},
        "lines": {"type": "array", "items": {"type": "object", "required": ["quantity"]}},
    },
}


def list_keys(count: int) -> list[str]:
    """Return the keys of a roster of `count` rows, in its order and in sorted order alike."""
    return [f"k{number:05}" for number in range(count)]


def write_plan(
    directory: Path,
    row_count: int,
    *,
    entry: Mapping[str, object] = {},
    make_reply: Callable[[str], str] = str,
    reply_count: int | None = None,
    suffix: str = "md",
    files: Mapping[str, str] = {},
) -> None:
    """Write a plan with the role `note`, declared as `entry`, for each row of a CSV file."""
    roles = {
        "rows": {"items": "rows.csv", "key": "id"},
        "note": {"instruction": "write.md", **entry},
    }
    type_roles = {
        "rows": {"path": "rows.json"},
        "note": {"path": f"notes/{{key}}.{suffix}", "each": "rows"},
    }
    keys = list_keys(row_count)
    rows = (f'{key},Vendor {key},"Paid in full, on time.",12.50\n' for key in keys)
    texts = {
        "plan.yaml": json.dumps({"type": "type.yaml", "roles": roles}),
        "type.yaml": json.dumps({"roles": type_roles}),
        "rows.csv": "id,vendor,text,amount\n" + "".join(rows),
        "write.md": "Write a note.\n",
    }
    texts |= {f"replies/note[{key}]": make_reply(key) for key in keys[:reply_count]}
    for name, text in {**texts, **files}.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def add_table(directory: Path, name: str) -> None:
    """Add a role that collects `note` as the CSV file `name`."""
    for file_name, entry in (("plan", {"collect": "note"}), ("type", {"path": f"{name}.csv"})):
        document = json.loads((path := directory / f"{file_name}.yaml").read_text())
        document["roles"][name] = entry
        path.write_text(json.dumps(document))


def write_large_outputs(directory: Path, count: int) -> None:
    """Write a plan whose outputs are 1 MB of Markdown each, with a contract on their sections."""
    body = "".join(_SECTION.format(number=n) for n in range(1_000_000 // len(_SECTION)))
    write_plan(
        directory,
        count,
        entry={"contract": "contract.yaml"},
        make_reply=lambda key: f"# Summary\n\nOf {key}.\n\n{body}# Findings\n\nNone.\n",
        files={"contract.yaml": "sections: [Summary, Findings]\n"},
    )


def write_records(directory: Path, count: int) -> None:
    """Write a plan whose outputs are JSON with a schema, collected as `table.csv`."""
    lines = [{"text": "A part.", "quantity": quantity} for quantity in range(10)]
    write_plan(
        directory,
        count,
        entry={"contract": "contract.yaml"},
        make_reply=lambda key: json.dumps({"vendor": key, "total": 12.5, "lines": lines}),
        suffix="json",
        files={"contract.yaml": json.dumps({"fields": _RECORD_SCHEMA})},
    )
    add_table(directory, "table")


def write_shared_directory(directory: Path, key_count: int, file_count: int) -> None:
    """Write a plan whose keys all have one directory of `file_count` files as an input, if any."""
    files = {f"source/{n // 100}/{n}.py": f"NUMBER = {n}\n" for n in range(file_count)}
    entry = {"inputs": {"source": {"file": "source"}}} if files else {}
    write_plan(directory, key_count, entry=entry, files=files)
