"""`hornwork verify`: check the store against its checksums."""

import hornwork
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.options import Json, Run, Wait
from hornwork.cli.output import format_command, print_result
from hornwork.text import format_count


def command(run: Run, wait: Wait = DEFAULT_WAIT, as_json: Json = False) -> int:
    """Check every record and version of a run against its checksum."""
    report = hornwork.verify(run, wait=wait)
    counts = (
        f"{format_count(report.records, 'record')} and {format_count(report.versions, 'version')}"
    )
    document = {**report._asdict(), "intact": not report.damage}
    if report.damage:
        damage_count = format_count(len(report.damage), "place")
        hint = f"The run is damaged in {damage_count}. Restore it from a copy."
        print_result(
            {**document, "error": " ".join([*report.damage[:20], hint])},
            lambda: [*report.damage, hint],
        )
        return 1
    print_result(
        document,
        lambda: [f"Read {counts}: all are intact.", f"Next: {format_command('status', run)}"],
    )
    return 0
