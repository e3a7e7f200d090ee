"""Strategies for types and plans: one main shape, then additions at random."""

from hypothesis import strategies as st

from . import handlers
from .choices import WeightedChooser
from .plan_builder import PlanBuilder, append_parameter, make_optional


@st.composite
def draw_plan(draw, finishable=False):
    chooser = WeightedChooser(draw)
    builder = PlanBuilder(chooser, finishable)
    shapes = {_add_chain: 2, _add_verified_roles: 5, _add_ordered_peers: 3, _add_template: 7}
    if not finishable:
        shapes |= {_add_wait_cycle: 1, _add_dependent_judges: 1, _add_lapsing_input: 2}
    if chooser.draw_boolean(20):
        _add_disposition(builder)
    chooser.pick_weighted(shapes)(builder)
    if chooser.draw_boolean(20):
        _add_override_job(builder)
    if chooser.draw_boolean(25):
        _add_coverage(builder)
    if builder.draw_hazard(15):
        order = list(builder.jobs)
        order.insert(0, order.pop(chooser.pick(range(len(order)))))
        builder.jobs = {name: builder.jobs[name] for name in order}
    return builder.build()


def _add_disposition(builder):
    builder.add_writer("brief", {})
    builder.roles["brief"]["choices"] = {"disposition": ["complete", "blocked"]}
    builder.when = "brief"


def _add_stage(builder, role, may_be_code=True):
    """A role made from some of the earlier ones, through any address."""
    chooser = builder.chooser
    sources = chooser.pick_subset(builder.roles, 70)
    inputs = {source: builder.draw_input_flags(role=source) for source in sources}
    for writer in chooser.pick_subset(builder.list_model_roles(), 30):
        addresses = [
            builder.draw_input_flags(output=f"{writer}:text"),
            builder.draw_input_flags(attempt=writer),
            make_optional(refusal=writer),
            make_optional(output=f"{writer}:{builder.jobs[writer]['outputs'][-1]}"),
        ]
        inputs[f"about-{writer}"] = chooser.pick(addresses)
    if "open" in builder.jobs:
        inputs["opening"] = builder.draw_input_flags(output="open:text")
    is_code = may_be_code and chooser.draw_boolean(30)
    judge = (builder.add_derived_role if is_code else builder.add_writer)(role, inputs)
    for source in chooser.pick_subset(sources, 60):
        # A job that reads both a member and a newer candidate cannot name the other end.
        if f"about-{source}" not in judge["inputs"] or builder.draw_hazard(50):
            builder.add_citation(judge, role, source)


def _add_chain(builder):
    if builder.chooser.draw_boolean(50):
        builder.add_code_job("open", handlers.derive_output, {"run": {"metadata": True}})
    _add_stage(builder, "report", may_be_code=False)
    for role in ["appendix", "digest"][: builder.chooser.pick([1, 2])]:
        _add_stage(builder, role)


def _add_verified_roles(builder):
    chooser = builder.chooser
    _add_stage(builder, "report", may_be_code=False)
    if chooser.draw_boolean(30):
        _add_stage(builder, "appendix")
    verifiable = builder.list_model_roles() if builder.finishable else list(builder.roles)
    others = chooser.pick_subset([role for role in verifiable if role != "report"], 60)
    _add_verifier(builder, "audit", ["report", *others])
    if "audit" in builder.roles and chooser.draw_boolean(55):
        _add_gated_role(builder, "report", "audit:verifies:report")


def _add_verifier(builder, name, subjects, each=None):
    chooser = builder.chooser
    has_role = not chooser.draw_boolean(15)
    inputs = {}
    for subject in subjects:
        inputs[subject] = (
            make_optional(role=subject) if builder.draw_hazard(15) else {"role": subject}
        )
        if not builder.draw_hazard(50):
            inputs[f"{subject}-refusal"] = make_optional(refusal=subject)
        if "notes" in builder.jobs[subject]["outputs"]:
            inputs[f"{subject}-notes"] = make_optional(output=f"{subject}:notes")
    if has_role:
        builder.add_role(name, each)
    builder.add_model_job(name, inputs, each)
    has_check = has_role and chooser.draw_boolean(40)
    if has_check:
        builder.add_check(name, each)
    inputs = {"verdict": {"output": f"{name}:text"}, "record": {"attempt": name}}
    apply = builder.add_code_job(f"apply-{name}", handlers.apply, inputs, each)
    for subject in subjects:
        inputs[subject] = {"handed": f"record:{subject}", "required": not chooser.draw_boolean(30)}
        relation = builder.add_relation(name, "verifies", subject) if has_role else ""
        append_parameter(apply, "subjects", f"{subject}={relation}")
    if has_role and not has_check:
        append_parameter(apply, "accepts-verdict")
    if builder.draw_hazard(20):
        # Each of these misses the late-verdict exception by one condition.
        near_misses = [{"record": {"attempt": name, "order-only": True}}]
        if has_check:
            near_misses += [
                {"live": make_optional(role=name)},
                {"live": make_optional(refusal=name)},
            ]
        inputs |= chooser.pick(near_misses)


def _add_gated_role(builder, subject, relation, each=None):
    gate = {"judgment": subject, "relation": relation, "outcome": "accepted"}
    if builder.chooser.draw_boolean(50):
        gate |= {
            "required": False,
            "outcome": builder.chooser.pick(["accepted", "accepted", "refused"]),
        }
    add = builder.chooser.pick([builder.add_derived_role, builder.add_writer])
    add("sequel", {"gate": gate}, each)


def _add_ordered_peers(builder):
    """The shape of the new-candidate exception, and its near misses."""
    source = {"source": {"file": "source.txt"}}
    check = builder.add_writer("report", source)
    order = {"role": "report", "order-only": not builder.draw_hazard(10)}
    peer_check = builder.add_writer("peer", source | {"report": order})
    check["inputs"]["peer"] = make_optional(role="peer")
    if builder.chooser.draw_boolean(50):
        append_parameter(check, "covers", f"peer={builder.add_relation('report', 'cites', 'peer')}")
    if builder.draw_hazard(25):
        relation = builder.add_relation("peer", "follows", "report")
        peer_check["inputs"]["report"] = {"role": "report"}
        append_parameter(peer_check, "covers", f"report={relation}")
        near_misses = [
            make_optional(output="peer:text"),
            make_optional(refusal="peer"),
            make_optional(judgment="peer", relation=relation, outcome="accepted"),
        ]
        check["inputs"]["live"] = builder.chooser.pick(near_misses)


def _add_wait_cycle(builder):
    source = {"source": {"file": "source.txt"}}
    builder.add_writer(
        "report", source | {"peer": builder.draw_input_flags(role="peer", required=False)}
    )
    builder.add_writer("peer", source | {"report": builder.draw_input_flags(role="report")})


def _add_dependent_judges(builder):
    """Two judges, one reading the other's judgment; when that is mutual, a judgment cycle."""
    builder.add_writer("report", {})
    builder.add_writer("peer", {})
    relation = builder.add_relation("report", "cites", "peer")
    for subject, other in [("report", "peer"), ("peer", "report")]:
        inputs = {"candidate": {"role": subject}, other: {"role": other}}
        if subject == "report" or builder.chooser.draw_boolean(70):
            inputs["precedent"] = make_optional(
                judgment=other, relation=relation, outcome="accepted"
            )
        judge = builder.add_code_job(f"second-{subject}", handlers.check, inputs)
        append_parameter(judge, "covers", f"{other}={relation}")


def _add_lapsing_input(builder):
    """A judge that reads a check's acceptance or refusal, which a new candidate makes lapse."""
    builder.add_writer("peer", {})
    builder.add_citation(builder.add_writer("report", {"peer": {"role": "peer"}}), "report", "peer")
    gate = make_optional(judgment="report", relation="report:cites:peer", outcome="accepted")
    judge = builder.add_derived_role("sequel", {})
    judge["inputs"]["lapsing"] = (
        gate if builder.chooser.draw_boolean(25) else make_optional(refusal="report")
    )


def _add_template(builder):
    chooser = builder.chooser
    builder.add_writer("roster", {})
    item = (
        {"item": "roster", "fields": ["title"]} if chooser.draw_boolean(60) else {"item": "roster"}
    )
    inputs = {"item": item}
    if chooser.draw_boolean(20):
        inputs["keyed"] = make_optional(file="keyed/{key}.txt")
    check = builder.add_writer("review", inputs, each="roster")
    if chooser.draw_boolean(20):
        builder.add_citation(check, "review", "roster")
    second = chooser.pick_weighted({None: 4, "audit": 3, "extract": 3})
    if second == "audit":
        _add_verifier(builder, "audit", ["review"], each="roster")
        if "audit" in builder.roles and chooser.draw_boolean(25):
            _add_gated_role(builder, "review", "audit:verifies:review", each="roster")
    elif second == "extract":
        add = chooser.pick([builder.add_derived_role, builder.add_writer])
        judge = add("extract", {"review": builder.draw_input_flags(role="review")}, "roster")
        if chooser.draw_boolean(50):
            builder.add_citation(judge, "extract", "review")
    if chooser.draw_boolean(75):
        _add_summary(builder, chooser.pick(r for r in builder.roles if "each" in builder.roles[r]))


def _add_summary(builder, template):
    chooser = builder.chooser
    fold = {"role": template, "fold": chooser.pick(["outcome", "strict"])}
    add = chooser.pick([builder.add_derived_role, builder.add_writer])
    judge = add("summary", {"folded": make_optional(**fold) if chooser.draw_boolean(20) else fold})
    if chooser.draw_boolean(50):
        if chooser.draw_boolean(30):
            judge = builder.add_code_job("endorse", handlers.accept_folded_members, {})
            judge["inputs"]["summary"] = {"role": "summary"}
        judge["inputs"].setdefault("folded", fold)
        append_parameter(
            judge, "covers", f"folded={builder.add_relation('summary', 'cites', template)}"
        )


def _add_override_job(builder):
    for writer in builder.list_model_roles():
        if "notes" in builder.jobs[writer]["outputs"] and not builder.finishable:
            inputs = {
                "candidate": {"output": f"{writer}:text"},
                "plea": {"output": f"{writer}:notes"},
                "charge": {"refusal": writer},
            }
            builder.add_code_job("override_refusal", handlers.override_refusal, inputs)
            return


def _add_coverage(builder):
    chooser = builder.chooser
    if chooser.draw_boolean(50):
        coverage = make_optional(coverage=True) if chooser.draw_boolean(35) else {"coverage": True}
        chooser.pick([builder.add_derived_role, builder.add_writer])(
            "index", {"coverage": coverage}
        )
    if "index" not in builder.roles or chooser.draw_boolean(30):
        builder.add_code_job("publish", handlers.derive_output, {"coverage": {"coverage": True}})
