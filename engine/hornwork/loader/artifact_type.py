"""Parses a type file into roles."""

import re
from pathlib import PurePosixPath

from hornwork.loader.members import find_path_collisions, has_fields
from hornwork.loader.validator import YamlValidator, to_optional_str
from hornwork.loader.yaml_nodes import MappingNode, Node, ScalarNode
from hornwork.model import limits
from hornwork.model.identifiers import KEY, KEYED, strip_key_placeholders
from hornwork.model.plan import Relation, Role, RoleCondition

VERIFIES = "verifies"
ROLE_KEYS = (
    *("path", "relations", "choices", "when", "approval"),
    *("each", "partial", "max-failed", "sample"),
)
_MAX_FILE_NAME_BYTES = 255


def parse_type(
    document: Node, validator: YamlValidator
) -> tuple[dict[str, Role], dict[str, ScalarNode]]:
    """Return the roles of a type, and the node that names each."""
    top = validator.parse_fields(document, "the type", ("roles", "description"), ("roles",))
    locations: dict[str, ScalarNode] = {}
    nodes: dict[str, dict[str, Node]] = {}
    for location, node in validator.iter_entries(top.get("roles"), "roles"):
        name = str(location)
        locations[name] = location
        nodes[name] = validator.parse_fields(node, f"role {name}", ROLE_KEYS, ("path",))
    roles = {name: _parse_role(name, fields, validator) for name, fields in nodes.items()}
    relations: dict[str, list[Relation]] = {name: [] for name in roles}
    for name, fields in nodes.items():
        role = roles[name]
        if role.each is not None:
            check_roster(fields["each"], role.each, roles, validator)
        for relation in _parse_relations(role, fields.get("relations"), roles, validator):
            relations[name].append(relation)
            relations[relation.partner.removesuffix(KEYED)].append(relation)
        if isinstance(when := fields.get("when"), MappingNode) and "item" in when:
            roles[name] = _add_item_condition(role, when, validator)
        elif when is not None:
            roles[name] = role._replace(when=_parse_condition(name, when, nodes, roles, validator))
    _check_path_collisions(roles, nodes, validator)
    roles = {name: role._replace(relations=tuple(relations[name])) for name, role in roles.items()}
    return {name: _apply_subject_filters(role, roles) for name, role in roles.items()}, locations


def format_keyed_name(role: Role) -> str:
    """Return the name of `role`, with `[{key}]` if it is a template."""
    return role.name + KEYED if role.each else role.name


def list_partners(role: Role, kind: str | None = None) -> list[str]:
    """Return the partners of the relations from `role`, optionally those of one `kind`."""
    partners = (
        strip_key_placeholders(relation.partner)
        for relation in role.relations
        if kind in (None, relation.kind) and strip_key_placeholders(relation.origin) == role.name
    )
    return list(dict.fromkeys(partners))


def list_subjects(role: Role) -> list[str]:
    """Return the roles that `role` verifies."""
    return list_partners(role, VERIFIES)


def list_verifiers(role: Role) -> list[str]:
    """Return the roles that verify `role`."""
    return [
        strip_key_placeholders(relation.origin)
        for relation in role.relations
        if relation.kind == VERIFIES and strip_key_placeholders(relation.partner) == role.name
    ]


def is_permitted_with(other: Role, role: Role) -> bool:
    """Return whether `other` is permitted whenever `role` is, so that its job can require it."""
    # A fold is present whichever keys are filtered out.
    is_folded = other.each != role.each
    return _is_implied(role.when, other.when) and (
        is_folded
        or (other.sample >= role.sample and _is_implied(role.item_condition, other.item_condition))
    )


def _is_implied(premise: RoleCondition | None, conclusion: RoleCondition | None) -> bool:
    if premise is None or conclusion is None:
        return conclusion is None
    return premise[:2] == conclusion[:2] and set(premise.values) <= set(conclusion.values)


def _apply_subject_filters(role: Role, roles: dict[str, Role]) -> Role:
    """Restrict a verifier to the keys that have a subject to verify."""
    subjects = [roles[name] for name in list_subjects(role)]
    if not role.each or not subjects:
        return role
    conditions = {subject.item_condition for subject in subjects}
    return role._replace(
        sample=min(role.sample, max(subject.sample for subject in subjects)),
        item_condition=role.item_condition or (conditions.pop() if len(conditions) == 1 else None),
    )


def _parse_role(name: str, fields: dict[str, Node], validator: YamlValidator) -> Role:
    subject = f"role {name}"
    each = to_optional_str(validator.parse_name(fields.get("each"), f"`each` of {subject}"))
    path = validator.parse_scalar(fields.get("path"), f"the path of {subject}")
    if path is not None and (error := _find_path_error(path, each is not None)):
        validator.report_error(path, f"the path of {subject}, {path!r}, {error}")
    choices = {}
    for field, node in validator.iter_entries(fields.get("choices"), f"the choices of {subject}"):
        choices[str(field)] = validator.parse_strings(node, f"the choices for {field}")
        if not node:
            validator.report_error(field, f"{subject} lists no choice for {field}. List them.")
        if path and not has_fields(path):
            message = f"{subject} has choices, but {path} has no fields."
            validator.report_error(field, f"{message} End the path in .md, .yaml or .json.")
    partial = validator.parse_boolean(fields.get("partial"), f"`partial` of {subject}", False)
    sample = validator.parse_percentage(fields.get("sample"), f"`sample` of {subject}")
    for key, is_set in (("partial", partial), ("sample", sample is not None)):
        if is_set and each is None:
            message = f"{subject} has `{key}`, which needs `each`. Add it."
            validator.report_error(fields[key], message)
    role = Role(
        name,
        str(PurePosixPath(path)) if path else "",
        choices=choices,
        each=each,
        partial=partial,
        approval=validator.parse_approval(fields.get("approval"), subject),
        sample=1.0 if sample is None else sample / 100,
    )
    if "max-failed" in fields:
        return _parse_max_failed(role, fields["max-failed"], validator)
    return role


def _parse_max_failed(role: Role, node: Node, validator: YamlValidator) -> Role:
    subject = f"`max-failed` of role {role.name}"
    if not role.partial:
        validator.report_error(node, f"{subject} needs `partial: true`. Add it.")
    if not (isinstance(node, ScalarNode) and node.endswith("%")):
        return role._replace(max_failed_count=validator.parse_count(node, subject, minimum=0))
    percent = validator.parse_percentage(node, subject) or 0
    if percent != int(percent):
        validator.report_error(node, f"{subject} must be a whole percentage, or a count of keys.")
    return role._replace(max_failed_percent=int(percent))


def _find_path_error(path: str, is_template: bool) -> str | None:
    parts = PurePosixPath(path).parts
    if not parts or path.startswith("/") or ".." in parts or re.match("[A-Za-z]:", path):
        return "must be relative and stay inside artifact/."
    if "\\" in path or path.endswith("/") or not path.isprintable():
        return "must name a file, with `/` between directories and no control character."
    longest_key = "k" * limits.MAX_NAME_BYTES
    if any(len(part.replace(KEY, longest_key).encode()) > _MAX_FILE_NAME_BYTES for part in parts):
        return "has a component that is too long for a file name."
    if is_template and path.count(KEY) != 1:
        return f"must have {KEY} in it once, as the role has `each`."
    if KEY in path and not is_template:
        return f"has {KEY}, which needs `each`. Add it."
    return None


def check_roster(
    location: Node, name: str, roles: dict[str, Role], validator: YamlValidator
) -> None:
    """Report at `location` if the role `name` cannot be a roster."""
    if name not in roles:
        validator.report_unknown(location, "`each` names the unknown role", name, roles)
    elif roles[name].each:
        message = f"the roster {name} is itself a template. Name a single role."
        validator.report_error(location, message)
    elif not has_fields(roles[name].path):
        message = f"the roster {name} needs a path that ends in .yaml, .json or .md."
        validator.report_error(location, message)


def _parse_relations(
    role: Role, node: Node | None, roles: dict[str, Role], validator: YamlValidator
) -> list[Relation]:
    relations = []
    for kind, partners in validator.iter_entries(node, f"the relations of role {role.name}"):
        for name in validator.parse_scalars(partners, f"the partners that {role.name} {kind}"):
            if name not in roles:
                message = f"role {role.name} {kind} the unknown role"
                validator.report_unknown(name, message, name, roles)
            elif name == role.name:
                message = f"role {name} {kind} itself. A relation joins two roles."
                validator.report_error(name, message)
            elif role.each and roles[name].each and role.each != roles[name].each:
                message = f"{role.name} and {name} have different rosters, so no keys pair up."
                validator.report_error(name, f"{message} Relate each to a single role.")
            else:
                origin, partner = format_keyed_name(role), format_keyed_name(roles[name])
                relations.append(Relation(origin, str(kind), partner))
    return relations


def _parse_condition_values(
    name: str, fields: dict[str, Node], validator: YamlValidator
) -> list[ScalarNode]:
    if fields.get("in") == []:
        message = f"`when` of role {name} lists no value, so {name} is never permitted."
        validator.report_error(fields["in"], message)
    return validator.parse_scalars(fields.get("in"), f"`in` of `when` of role {name}")


def _add_item_condition(role: Role, node: Node, validator: YamlValidator) -> Role:
    subject, keys = f"`when` of role {role.name}", ("item", "in")
    fields = validator.parse_fields(node, subject, (*keys, "allow-empty"), keys)
    allows_empty = validator.parse_boolean(fields.get("allow-empty"), "`allow-empty`", False)
    field = validator.parse_scalar(fields.get("item"), f"the item field in {subject}")
    values = _parse_condition_values(role.name, fields, validator)
    if role.each is None:
        validator.report_error(node, f"{subject} reads an item, which needs `each`. Add it.")
    if role.each is None or field is None:
        return role
    condition = RoleCondition(role.each, str(field), tuple(map(str, values)))
    return role._replace(item_condition=condition, requires_match=not allows_empty)


def _parse_condition(
    name: str,
    node: Node,
    nodes: dict[str, dict[str, Node]],
    roles: dict[str, Role],
    validator: YamlValidator,
) -> RoleCondition | None:
    subject, keys = f"`when` of role {name}", ("role", "field", "in")
    fields = validator.parse_fields(node, subject, keys, keys)
    decider = validator.parse_scalar(fields.get("role"), f"the role in {subject}")
    field = validator.parse_scalar(fields.get("field"), f"the field in {subject}")
    values = _parse_condition_values(name, fields, validator)
    if decider is None or field is None:
        return None
    if decider not in roles:
        validator.report_unknown(decider, f"{subject} names the unknown role", decider, roles)
    elif "when" in nodes[decider] or roles[decider].each:
        message = f"{subject} names {decider}, which has `when` or `each`."
        validator.report_error(decider, f"{message} Name a single role that is always required.")
    elif field not in roles[decider].choices:
        message = f"role {decider} lists no choices for the field {field}."
        hint = f"Add `choices: {{{field}: [...]}}` to role {decider}."
        validator.report_error(field, f"{message} {hint}")
    else:
        choices = roles[decider].choices[field]
        for value in values:
            if value not in choices:
                message = f"{field} of {decider} has no choice"
                validator.report_unknown(value, message, value, choices)
    return RoleCondition(str(decider), str(field), tuple(map(str, values)))


def _check_path_collisions(
    roles: dict[str, Role], nodes: dict[str, dict[str, Node]], validator: YamlValidator
) -> None:
    """Check the declared paths. Keyed paths are checked again when a roster is installed."""
    paths = {role.name: role.path for role in roles.values() if role.path}
    for name, other in find_path_collisions(paths):
        message = f"the path of role {name} collides with that of {other}, {roles[other].path}."
        validator.report_error(nodes[name]["path"], f"{message} Change one.")
