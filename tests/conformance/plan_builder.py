"""Builds a type and a plan from the parts that all generated shapes share.

A role is filled by the job of the same name, whose primary output is `text`.
"""

from dataclasses import dataclass

import yaml

from . import handlers

# The possible contents of each library file. The first is the initial one.
FILES = {
    "source.txt": (b"one", b"two", b"three"),
    "extra.txt": (None, b"one", b"two"),
    "style.txt": (b"lenient", b"strict", b"lenient too"),
    "instruction.txt": (b"Write.", b"Write well.", None),
    "keyed/a.txt": (None, b"one", b"two"),
}


@dataclass(frozen=True)
class GeneratedPlan:
    """The documents of a type and a plan."""

    type: dict
    plan: dict

    def __repr__(self):
        return yaml.safe_dump(vars(self), sort_keys=False, default_flow_style=None, width=120)


def make_optional(**address):
    return address | {"required": False}


class PlanBuilder:
    """If `finishable`, it draws no limit, approval or wiring that could prevent publication."""

    def __init__(self, chooser, finishable):
        self.chooser = chooser
        self.finishable = finishable
        self.roles = {}
        self.jobs = {}
        self.when = None

    def build(self):
        plan = {"type": "type.yaml", "jobs": self.jobs}
        if any("criteria" in job for job in self.jobs.values()):
            plan["criteria"] = {"house": {"style": "style.txt"}}
        return GeneratedPlan({"roles": self.roles}, plan)

    def draw_hazard(self, percent):
        """Draw whether to add a feature that can make the plan impossible to finish."""
        return not self.finishable and self.chooser.draw_boolean(percent)

    def draw_input_flags(self, **address):
        """The address as an input that may be optional, order-only or both."""
        if self.chooser.draw_boolean(30):
            address["required"] = False
        if self.chooser.draw_boolean(20):
            address["order-only"] = True
        return address

    def list_model_roles(self):
        return [
            name
            for name, role in self.roles.items()
            if "each" not in role and self.jobs[name]["kind"] == "model"
        ]

    def add_role(self, name, each=None):
        role = self.roles[name] = {"path": f"{name}.json"}
        if each:
            role |= {
                "path": f"{name}/{{key}}.json",
                "each": each,
                "partial": self.chooser.draw_boolean(60),
            }
            if role["partial"] and self.chooser.draw_boolean(70):
                role["max-failed"] = self.chooser.pick(["100%", "100%", "100%", 1, 0])
        if self.draw_hazard(10):
            role["approval"] = "required"
        if self.when and not self.draw_hazard(20):
            role["when"] = {"role": self.when, "field": "disposition", "in": ["complete"]}

    def add_relation(self, origin, kind, partner):
        partners = self.roles[origin].setdefault("relations", {}).setdefault(kind, [])
        if partner not in partners:
            partners.append(partner)
        return f"{origin}:{kind}:{partner}"

    def add_job(self, name, each, **entry):
        job = self.jobs[name] = entry
        if name in self.roles:
            job["role"] = name
        if each:
            job["each"] = each
        return job

    def add_model_job(self, name, inputs, each=None):
        inputs = {"instruction": {"file": "instruction.txt"}} | inputs
        job = self.add_job(name, each, kind="model", instruction="instruction", inputs=inputs)
        job["outputs"] = ["text", "notes"] if self.chooser.draw_boolean(50) else ["text"]
        if self.draw_hazard(45 if each else 25):
            job["max-attempts"] = self.chooser.pick([1, 2, 1] if each else [2, 3, 1])
        if self.draw_hazard(55 if each else 30):
            job["retries"] = self.chooser.pick([0, 1, 0] if each else [1, 0, 2])
        return job

    def add_code_job(self, name, handler, inputs, each=None):
        dotted_path = f"{handlers.__name__}.{handler.__name__}"
        job = self.add_job(name, each, kind="code", handler=dotted_path, inputs=inputs)
        if handler is handlers.derive_output:
            job["outputs"] = ["text"]
        return job

    def add_check(self, role, each=None):
        inputs = {"candidate": {"output": f"{role}:text"}}
        if not self.draw_hazard(40):
            inputs["producer"] = {"attempt": role}
            if self.chooser.draw_boolean(30):
                inputs["answered"] = make_optional(handed="producer:refusal")
        check = self.add_code_job(f"check-{role}", handlers.check, inputs, each)
        if self.chooser.draw_boolean(50):
            check["criteria"] = ["house"]
        if self.chooser.draw_boolean(40):
            append_parameter(check, "scoped-refusals")
        if self.draw_hazard(15):
            append_parameter(check, "asks-approval")
        return check

    def add_writer(self, role, inputs, each=None):
        """A role, its model job and its check. Returns the check."""
        self.add_role(role, each)
        if self.chooser.draw_boolean(75):
            inputs = inputs | {"source": {"file": "source.txt"}}
        if self.chooser.draw_boolean(20):
            inputs = inputs | {"extra": self.draw_input_flags(file="extra.txt", required=False)}
        self.add_model_job(role, inputs, each)
        return self.add_check(role, each)

    def add_derived_role(self, role, inputs, each=None):
        """A role that code fills. Returns the job that accepts it."""
        self.add_role(role, each)
        job = self.add_code_job(role, handlers.derive_output, inputs, each)
        if self.chooser.draw_boolean(40):
            return self.add_check(role, each)
        append_parameter(job, "accepts-itself")
        return job

    def add_citation(self, judge, origin, partner):
        """Declare that origin cites partner, and have the judge cover the relation."""
        address = {"role": partner}
        if self.chooser.draw_boolean(30):
            address["required"] = False
            if self.draw_hazard(15):
                append_parameter(judge, "unchecked-scope")
        if self.draw_hazard(15):
            address["order-only"] = True
        judge["inputs"][partner] = address
        append_parameter(
            judge, "covers", f"{partner}={self.add_relation(origin, 'cites', partner)}"
        )


def append_parameter(job, parameter, value="yes"):
    parameters = job.setdefault("parameters", {})
    parameters[parameter] = f"{parameters.get(parameter, '')} {value}".strip()
