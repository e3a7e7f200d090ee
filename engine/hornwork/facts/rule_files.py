"""Reads the rule files, and parses them only when a goal must be evaluated."""

from __future__ import annotations

import marshal
import os
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import hornwork.rules
from hornwork.datalog.memo_cache import CorruptCacheError, MemoCache

if TYPE_CHECKING:
    from hornwork.datalog.syntax import RuleSet

RULE_SET_KEY = "\x1drules"
_last_rule_set: dict[object, RuleSet] = {}


def load_rule_set(memo_cache: MemoCache) -> RuleSet:
    """Return the rule set from this process's last use, from `memo_cache`, or by parsing."""
    global _last_rule_set
    texts = read_rule_files()
    if (rule_set := _last_rule_set.get(texts)) is None:
        saved = None
        with suppress(CorruptCacheError):
            saved = memo_cache.get(RULE_SET_KEY)
        if saved:
            from hornwork.datalog.serialization import decode_rule_set

            rule_set = decode_rule_set(marshal.loads(saved))
        else:
            from hornwork.datalog.parser import parse_rule_set

            rule_set = parse_rule_set(texts)
        _last_rule_set = {texts: rule_set}
    return rule_set


@lru_cache(maxsize=1)
def serialize_rule_set(texts: tuple[tuple[str, str], ...]) -> bytes:
    """Return the parsed rules as the value to cache under `RULE_SET_KEY`."""
    from hornwork.datalog.parser import parse_rule_set
    from hornwork.datalog.serialization import encode_rule_set

    return marshal.dumps(encode_rule_set(parse_rule_set(texts)))


@cache
def read_rule_files() -> tuple[tuple[str, str], ...]:
    """Return each rule file's name and text: the facts, the requirements, then the rest."""
    directory = os.path.dirname(hornwork.rules.__file__)
    names = [
        os.path.join(parent, name)[len(directory) + 1 :]
        for parent, _, files in os.walk(directory)
        for name in files
        if name.endswith(".dl")
    ]
    names.sort(key=lambda name: (name != "facts.dl", os.sep in name, not name[1].isdigit(), name))
    texts = []
    for name in names:
        with open(os.path.join(directory, name), encoding="utf-8") as file:
            texts.append((name, file.read()))
    return tuple(texts)
